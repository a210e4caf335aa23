"""What a team knows of its database, from a TOML file: descriptions, joins and business terms."""

import logging
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, ValidationError

from marsql_core.contracts.data import Request
from marsql_core.contracts.errors import SettingsError, explain_invalid
from marsql_core.contracts.schema import Column, ForeignKey, Note, Schema, Table
from marsql_core.prompting.schema_text import one_line

T = TypeVar("T")

log = logging.getLogger(__name__)


def _listed(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


class AboutTable(Request):
    description: str | None = None
    columns: dict[str, str] = {}


class Term(Request):
    means: str
    also: Annotated[list[str], BeforeValidator(_listed)] = []


def _or_just(key: str) -> BeforeValidator:
    """A bare string stands for a table with that one key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else _lowered(value)
    )


def _lowered(table: Any) -> Any:
    return {k.lower(): v for k, v in table.items()} if isinstance(table, dict) else table


class Knowledge(Request):
    tables: dict[str, Annotated[AboutTable, _or_just("description")]] = {}
    joins: dict[str, str] = {}
    """From the columns that refer, as `table.a, b`, to those that they refer to."""
    terms: dict[str, Annotated[Term, _or_just("means")]] = {}

    def laid_over(self, schema: Schema, hides: bool) -> Schema:
        """A name that the schema lacks is only logged, so a dropped column stops no question."""
        finder = _Finder(_folded({table.name: table for table in schema.tables}))
        notes = [
            Note(text=f"{name} means {one_line(term.means)}", phrases=[name, *term.also], term=True)
            for name, term in self.terms.items()
        ]
        described = {}
        for name, about in self.tables.items():
            if table := finder.table(name):
                found = ((finder.column(table, name), text) for name, text in about.columns.items())
                texts = {column.name: one_line(text) for column, text in found if column}
                described[table.name] = _described(table, one_line(about.description), texts)
                notes += _notes(table, one_line(about.description), texts)
        keys: dict[str, list[ForeignKey]] = {}
        for left, right in self.joins.items():
            if (source := finder.columns(left)) and (target := finder.columns(right)):
                if len(source[1]) != len(target[1]):
                    raise SettingsError(f"The join of {left} to {right} has unequal sides.")
                key = ForeignKey(columns=source[1], table=target[0], references=target[1])
                keys.setdefault(source[0], []).append(key)
        if finder.absent:
            log.warning(
                "The knowledge file of %r names what the database lacks%s: %s",
                *(schema.database, " or hides" * hides, ", ".join(finder.absent)),
            )
        tables = [described.get(table.name, table) for table in schema.tables]
        return schema.replace(tables=tables, notes=notes).with_keys(keys)


def read_knowledge(path: Path) -> Knowledge:
    try:
        fields = _lowered(tomllib.loads(path.read_text("utf-8-sig")))
        if isinstance(joins := fields.get("joins"), dict):
            fields["joins"] = dict(_dotted(joins))
        return Knowledge.model_validate(fields)
    except ValidationError as error:
        raise SettingsError(f"{path}: {explain_invalid(error.errors())}") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read the knowledge in {path}: {error}") from None


def stamp(path: Path | None) -> object:
    """Changes when the file does."""
    try:
        return path and (path.stat().st_size, path.stat().st_ctime_ns)
    except OSError:
        return None  # reading it will say why


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads an unquoted `orders.customer` as a table in a table."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


@dataclass
class _Finder:
    tables: dict[str, Table]
    absent: list[str] = field(default_factory=list)

    def table(self, name: str) -> Table | None:
        return self._find(self.tables, name, name)

    def column(self, table: Table, name: str) -> Column | None:
        columns = _folded({column.name: column for column in table.columns})
        return self._find(columns, name, f"{table.name}.{name}")

    def columns(self, side: str) -> tuple[str, list[str]] | None:
        first, *others = side.split(",")
        name, _, column = first.rpartition(".")
        if not (table := self.table(name or side)):
            return None
        found = [self.column(table, name.rpartition(".")[2]) for name in (column, *others)]
        return (table.name, [column.name for column in found if column]) if all(found) else None

    def _find(self, known: dict[str, T], name: str, whole: str) -> T | None:
        bare = name.strip().strip('"`[]')
        if (found := known.get(name) or known.get(_fold(name)) or known.get(_fold(bare))) is None:
            self.absent.append(whole)
        return found


def _folded(named: dict[str, T]) -> dict[str, T]:
    return {_fold(name): value for name, value in named.items()} | named


def _fold(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _described(table: Table, description: str, texts: dict[str, str]) -> Table:
    columns = [c.replace(description=texts.get(c.name, c.description)) for c in table.columns]
    return table.replace(description=description or table.description, columns=columns)


def _notes(table: Table, description: str, texts: dict[str, str]) -> Iterator[Note]:
    """Each bears on a question that names its subject, or says one of its clauses."""
    subjects = [(table.name, table.path[-1], description)]
    subjects += [(f"{table.name}.{name}", name, text) for name, text in texts.items()]
    for subject, name, text in subjects:
        if text:
            clauses = re.split(r"[,;:.=()]|\b(?:is|are|means|if|when|for|or)\b", text)
            yield Note(
                text=f"{subject}: {text}", phrases=[name, *filter(None, map(one_line, clauses))]
            )
