"""What a team knows of a database, in a TOML file: rules, descriptions, joins, terms, examples."""

import logging
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError

from marsql_core.contracts.data import Request
from marsql_core.contracts.errors import SettingsError, explain_invalid
from marsql_core.contracts.schema import Column, ForeignKey, KnownQuery, Note, Schema, Table
from marsql_core.prompting.schema_text import one_line

T = TypeVar("T")

INSTRUCTION_CHARACTERS = 4_000

log = logging.getLogger(__name__)


def _listed(names: Any) -> Any:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else names


_LIST = BeforeValidator(_listed)


class Term(Request):
    means: str
    also: Annotated[list[str], _LIST] = []


def _or_just(key: str) -> BeforeValidator:
    """A bare string stands for a table with that one key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else _lowered(value)
    )


def _lowered(table: Any) -> Any:
    return {k.lower(): v for k, v in table.items()} if isinstance(table, dict) else table


def _lines(text: Any) -> Any:
    return text.splitlines() if isinstance(text, str) else text


def _within_bounds(rules: list[str]) -> list[str]:
    if (size := sum(map(len, rules))) > INSTRUCTION_CHARACTERS:
        raise ValueError(
            f"they are in every prompt, so the most is {INSTRUCTION_CHARACTERS:,} characters, "
            f"not {size:,}; make the narrower ones terms"
        )
    return list(filter(None, map(one_line, rules)))


class AboutColumn(Request):
    description: str = ""
    draft: str = ""
    """A model's description, which gives way to any other."""
    labels: Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], _LIST] = []
    keys: Annotated[list[str], _LIST] = []
    format: str = ""
    profile: str = ""


class AboutTable(Request):
    description: str = ""
    draft: str = ""
    columns: dict[str, Annotated[AboutColumn, _or_just("description")]] = {}


class AnsweredQuestion(Request):
    question: str
    sql: str


class Knowledge(Request):
    instructions: Annotated[list[str], BeforeValidator(_lines), AfterValidator(_within_bounds)] = []
    examples: list[Annotated[AnsweredQuestion, BeforeValidator(_lowered)]] = []
    synthetic_examples: list[Annotated[AnsweredQuestion, BeforeValidator(_lowered)]] = []
    """Made by rule, with values from the rows."""
    tables: dict[str, Annotated[AboutTable, _or_just("description")]] = {}
    joins: dict[str, str] = {}
    """From the columns that refer, as `table.a, b`, to those that they refer to."""
    terms: dict[str, Annotated[Term, _or_just("means")]] = {}

    def laid_over(self, schema: Schema, hides: bool, shows_values: bool = True) -> Schema:
        """A name that the schema lacks is only logged, so a dropped column stops no question."""
        finder = _Finder(_folded({table.name: table for table in schema.tables}))
        notes = [
            Note(text=f"{name} means {one_line(term.means)}", phrases=[name, *term.also], term=True)
            for name, term in self.terms.items()
        ]
        described = {}
        for name, about in self.tables.items():
            if table := finder.table(name):
                found = ((finder.column(table, name), each) for name, each in about.columns.items())
                columns = {column.name: each for column, each in found if column}
                described[table.name] = _described(table, about, columns)
                texts = {name: one_line(each.description) for name, each in columns.items()}
                notes += _notes(table, one_line(about.description), texts)
        keys: dict[str, list[ForeignKey]] = {}
        for left, right in self.joins.items():
            if (source := finder.columns(left)) and (target := finder.columns(right)):
                if len(source[1]) != len(target[1]):
                    raise SettingsError(f"The join of {left} to {right} has unequal sides.")
                key = ForeignKey(columns=source[1], table=target[0], references=target[1])
                keys.setdefault(source[0], []).append(key)
        examples = list(self._usable_examples(schema, hides, shows_values, finder.absent))
        if finder.absent:
            log.warning(
                "The knowledge file of %r names what the database lacks%s: %s",
                *(schema.database, " or hides" * hides, ", ".join(finder.absent)),
            )
        tables = [described.get(table.name, table) for table in schema.tables]
        known = {"notes": notes, "instructions": self.instructions, "examples": examples}
        return schema.replace(tables=tables, **known).with_keys(keys)

    def _usable_examples(
        self, schema: Schema, hides: bool, shows_values: bool, absent: list[str]
    ) -> Iterator[KnownQuery]:
        synthetic = self.synthetic_examples if shows_values else []
        if not (self.examples or synthetic):
            return
        from marsql_core.sql.tree import Names, parse_as_run  # slow to import

        names = Names(schema.column_names())
        for example in self.examples:
            tree = parse_as_run(example.sql, schema.dialect, names)
            # One that cannot be parsed may name what is hidden.
            if names.lacks_any(tree) if tree else hides:
                absent.append(f"the example {example.question!r}")
            else:
                yield KnownQuery(question=one_line(example.question), sql=example.sql.strip())
        ruled = {table.name for table in schema.tables if table.filtered}
        for example in synthetic:
            tree = parse_as_run(example.sql, schema.dialect, names)
            if tree and not names.lacks_any(tree) and ruled.isdisjoint(names.named(tree)):
                yield KnownQuery(**example.model_dump(), synthetic=True)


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


def _described(table: Table, about: AboutTable, columns: dict[str, AboutColumn]) -> Table:
    def description(known: AboutTable | AboutColumn, own: str | None) -> str | None:
        draft = "" if table.filtered else one_line(known.draft)
        return one_line(known.description) or own or draft or None

    def described(column: Column) -> Column:
        if (known := columns.get(column.name)) is None:
            return column
        if table.filtered:  # the rest was learned from rows, which may be another user's
            known = AboutColumn(description=known.description, format=known.format)
        return column.replace(
            description=description(known, column.description),
            labels=column.labels or known.labels,
            json_keys=list(dict.fromkeys([*known.keys, *column.json_keys])),
            format=known.format,
            profile=known.profile,
        )

    return table.replace(
        description=description(about, table.description),
        columns=list(map(described, table.columns)),
    )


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
