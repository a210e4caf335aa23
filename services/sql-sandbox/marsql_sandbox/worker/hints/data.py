"""As much of the visible schema as hints are made from, and what comes back."""

from typing import NamedTuple


class Join(NamedTuple):
    table: str
    pairs: tuple[tuple[str, str], ...]
    """Columns of this table and of that one, as SQL writes them."""


class TableInfo(NamedTuple):
    """A table. Its names come as SQL writes them too, since a worker cannot import core."""

    name: str
    path: tuple[str, ...]
    written: str
    columns: dict[str, str]
    """Each name, and how it is written."""
    joins: tuple[Join, ...]
    """By foreign keys, either way."""


class Hint(NamedTuple):
    code: str
    message: str


class Filter(NamedTuple):
    """A table's column, compared with a text."""

    table: str
    column: str
    text: str
    is_pattern: bool
    condition: str
    """In SQL, with the column's bare name."""
