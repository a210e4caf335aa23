"""What an index file holds, and reading one."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

FORMAT = 4
"""Part of a file's name. It changes with the tables below, with how text is cut into words, and
with what is left out as secret."""

TABLES = """
    CREATE TABLE stamp (revision, started, seconds);
    CREATE TABLE places (id INTEGER PRIMARY KEY, owner, name);
    -- The words in the names of tables and columns.
    CREATE TABLE names (word PRIMARY KEY) WITHOUT ROWID;
    -- Values of few words come first, so the first ones that have a word are those it covers best.
    CREATE TABLE stored (id INTEGER PRIMARY KEY, key, place, value);
    CREATE VIRTUAL TABLE postings
        USING fts5(words, content='', detail=none, columnsize=0, tokenize=ascii);
    -- Every word of letters, to be found by how it starts and, spelled backwards, by how it ends.
    CREATE TABLE forwards (size, word, letters, PRIMARY KEY (size, word)) WITHOUT ROWID;
    CREATE TABLE backwards (size, word, letters, PRIMARY KEY (size, word)) WITHOUT ROWID;
"""


class IndexPlace(NamedTuple):
    """A column that may hold text."""

    table: str
    column: str
    path: tuple[str, ...]
    """The identifiers that name its table in SQL."""
    in_view: bool
    not_secret: bool = False
    """The user allows all its values, whatever they look like."""
    is_identifier: bool = False
    named_by: str | None = None
    """In a table of settings, the column that says what each of this one's values is."""


class Stamp(NamedTuple):
    """When an index was made, and from what."""

    revision: str
    started: float
    """On the wall clock, since other processes read it."""
    seconds: float


class Damaged(Exception):
    """The file is missing, or is not the index that it should be."""


def key(words: Sequence[str], text: str) -> int:
    """Equal for texts that differ only in spacing and punctuation, unless that is all they have."""
    return crc32(("".join(words) or text.strip()).encode())


def letters(word: str) -> int:
    """A bit for each letter. One typo sets at most one bit, and clears at most one."""
    return sum({1 << ord(letter) % 31 for letter in word})


def listed(items: Sequence[object]) -> str:
    """One parameter, for `json_each`, however many items there are."""
    return json.dumps(items, ensure_ascii=False)


@contextmanager
def opened(path: Path) -> Iterator[sqlite3.Connection]:
    """A file is replaced whole and never written to, so it is read without locks."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro&immutable=1", uri=True)) as index:
            yield index
    except (sqlite3.Error, TypeError, AttributeError) as error:
        # SQLite keeps no checksums, so damage can also show as a value of the wrong type.
        raise Damaged(str(error)) from None


def read_stamp(path: Path) -> Stamp:
    with opened(path) as index:
        return Stamp(*index.execute("SELECT * FROM stamp").fetchone())
