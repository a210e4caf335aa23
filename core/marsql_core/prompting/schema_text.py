"""A schema as a prompt shows it."""

import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate, zip_longest
from typing import Literal

from pydantic import JsonValue

from marsql_core.contracts.schema import Column, ForeignKey, Schema, Table
from marsql_core.sql.dialects import DIALECTS

SchemaFormat = Literal["ddl", "annotated", "commented", "compact", "joins", "m-schema"]
Quote = Callable[[str], str]

WITHOUT_VALUES = ("ddl", "compact")

MOST_LABELS = 32
LABEL_CHARACTERS = 600
"""Of one column's labels together."""

_SPELLS_LABELS = re.compile(r"(?:enum|set) ?\(", re.IGNORECASE)
_STRING_OR_SPACE = re.compile(r"(?<!\w)('[^'\r\n]*')(?!\w)|\s+")


def quote(name: str, dialect: str, always: bool = False) -> str:
    """A name as a query must write it."""
    return DIALECTS[dialect].quote(name, always)


def literal(value: JsonValue, dialect: str) -> str:
    """A value as a query must write it, on one line so that it can stand in a comment."""
    return DIALECTS[dialect].one_line_string(value) if isinstance(value, str) else str(value)


def one_line(text: str | None) -> str:
    """Runs of white space as one space, except inside a 'string', which may be a stored value."""
    return _STRING_OR_SPACE.sub(lambda found: found[1] or " ", text or "").strip()


def schema_text(schema: Schema, form: SchemaFormat) -> str:
    """
    - `ddl`: one-line `CREATE TABLE` statements, as the MARS-SQL checkpoints saw in training.
    - `annotated`: a column a line, with descriptions and example values as comments.
    - `commented`: the same with `/* */` and every name quoted, as SQL-R1 saw in training.
    - `compact`: names and keys alone, for models on which every token counts.
    - `joins`: as `annotated`, but keys have no examples, and follow as the conditions to join by.
    - `m-schema`: the layout of MARS-SQL's BIRD prompts.
    """
    if form == "m-schema":
        return _m_schema(schema)
    quoted = partial(quote, dialect=schema.dialect, always=form in ("ddl", "commented"))
    tables = {table.name: ".".join(map(quoted, table.path)) for table in schema.tables}
    if form == "joins":
        return _with_joins(schema, tables, quoted)
    writers: dict[str, Callable[..., str]] = {
        "ddl": _one_line,
        "annotated": partial(_annotated, dialect=schema.dialect),
        "commented": partial(_commented, dialect=schema.dialect),
        "compact": _compact,
    }
    return "\n".join(writers[form](table, tables, quoted) for table in schema.tables)


def _names(names: list[str], quoted: Quote) -> str:
    return ", ".join(map(quoted, names))


def _foreign_key(key: ForeignKey, tables: dict[str, str], quoted: Quote) -> str:
    target = f"{tables[key.table]} ({_names(key.references, quoted)})"
    return f"FOREIGN KEY ({_names(key.columns, quoted)}) REFERENCES {target}"


def _definitions(table: Table, tables: dict[str, str], quoted: Quote) -> list[str]:
    """One for each column, in order, and then the keys."""
    lines = [
        f"{quoted(column.name)} {column.type}".strip()
        + (" PRIMARY KEY" if table.primary_key == [column.name] else "")
        for column in table.columns
    ]
    if len(table.primary_key) > 1:
        lines.append(f"PRIMARY KEY ({_names(table.primary_key, quoted)})")
    return lines + [_foreign_key(key, tables, quoted) for key in table.foreign_keys]


def _create(table: Table, tables: dict[str, str]) -> str:
    return f"CREATE {table.kind.upper()} {tables[table.name]}"


def _one_line(table: Table, tables: dict[str, str], quoted: Quote) -> str:
    return f"{_create(table, tables)} ({', '.join(_definitions(table, tables, quoted))});"


def _compact(table: Table, tables: dict[str, str], quoted: Quote) -> str:
    targets = {key.columns[0]: key for key in table.foreign_keys if len(key.columns) == 1}
    parts = [
        quoted(column.name)
        + (f" REFERENCES {tables[targets[column.name].table]}" if column.name in targets else "")
        for column in table.columns
    ]
    parts += [_foreign_key(key, tables, quoted) for key in table.foreign_keys if key.columns[1:]]
    return f"{_create(table, tables)} ({', '.join(parts)});"


def _labels(column: Column, written: Callable[[str], str]) -> str | None:
    """An enum's labels within bounds, unless its type already lists them."""
    if not column.labels or _SPELLS_LABELS.match(column.type):
        return None
    labels = list(map(written, column.labels[:MOST_LABELS]))
    fitting = sum(size <= LABEL_CHARACTERS for size in accumulate(map(len, labels)))
    more = len(column.labels) - fitting
    return ", ".join(labels[:fitting]) + (f" and {more:,} more" if more else "")


def _shape(column: Column) -> list[str]:
    keys = f"JSON with the keys {', '.join(column.json_keys)}" if column.json_keys else ""
    return [one_line(keys), column.format and f"written as {one_line(column.format)}"]


def contents(column: Column, dialect: str) -> str:
    """What a query must know of its values, and cannot tell from its name."""
    labels = _labels(column, partial(literal, dialect=dialect))
    return "; ".join(filter(None, (labels and f"one of {labels}", *_shape(column))))


def _note(column: Column, dialect: str) -> str:
    """Its description, and its labels or else its example values."""
    written = partial(literal, dialect=dialect)
    if labels := _labels(column, written):
        values = f"one of {labels}"
    else:
        values = f"e.g. {', '.join(map(written, column.examples))}" if column.examples else ""
    parts = one_line(column.description), *_shape(column), one_line(column.profile), values
    return "; ".join(filter(None, parts))


def _annotated(table: Table, tables: dict[str, str], quoted: Quote, dialect: str) -> str:
    definitions = _definitions(table, tables, quoted)
    lines = [f"  {line}," for line in definitions[:-1]] + [f"  {line}" for line in definitions[-1:]]
    notes = [one_line(table.description), *(_note(column, dialect) for column in table.columns)]
    noted = zip_longest([f"{_create(table, tables)} (", *lines], notes)
    return "\n".join(f"{line} -- {note}" if note else line for line, note in noted) + "\n);"


def _with_joins(schema: Schema, tables: dict[str, str], quoted: Quote) -> str:
    def plain(table: Table) -> Table:
        keys = {name for key in table.foreign_keys for name in key.columns} | {*table.primary_key}
        columns = [
            column.replace(examples=[e for e in column.examples if isinstance(e, str)])
            if column.name in keys
            else column
            for column in table.columns
        ]
        return table.replace(columns=columns, foreign_keys=[])

    joins = [
        "-- "
        + " AND ".join(
            f"{tables[table.name]}.{quoted(ours)} = {tables[key.table]}.{quoted(theirs)}"
            for ours, theirs in zip(key.columns, key.references, strict=True)
        )
        for table in schema.tables
        for key in table.foreign_keys
    ]
    created = [_annotated(plain(table), tables, quoted, schema.dialect) for table in schema.tables]
    return "\n".join(created + (["-- The tables join by:", *joins] if joins else []))


def _commented(table: Table, tables: dict[str, str], quoted: Quote, dialect: str) -> str:
    def comment(note: str | None) -> str:
        return f" /* {note.replace('*/', '* /')} */" if note else ""

    def note(column: Column) -> str:
        """A value that would end the comment is left out, since changed it would match nothing."""
        examples = [value for value in column.examples if "*/" not in str(value)]
        return _note(column.replace(examples=examples), dialect)

    noted = zip_longest(_definitions(table, tables, quoted), map(note, table.columns))
    body = ",\n".join(f"  {line}{comment(note)}" for line, note in noted)
    return f"{_create(table, tables)} ({comment(one_line(table.description))}\n{body}\n)\n"


def _m_name(name: str, dialect: str) -> str:
    """The published layout quotes nothing. A reserved word, though, does not show that it must."""
    return quote(name, dialect) if name.lower() in DIALECTS[dialect].reserved_words else name


def _m_column(table: Table, column: Column, dialect: str) -> str:
    values = _labels(column, str) or ", ".join(map(str, column.examples))
    parts = [
        f"{_m_name(column.name, dialect)}:{column.type}",
        column.description,
        *_shape(column),
        "Primary Key" if column.name in table.primary_key else None,
        f"Examples: [{values}]" if values else None,
    ]
    return f"({', '.join(filter(None, parts))})"


def _m_schema(schema: Schema) -> str:
    named = partial(_m_name, dialect=schema.dialect)
    tables = {table.name: ".".join(map(named, table.path)) for table in schema.tables}
    lines = [f"【DB_ID】 {schema.database}", "【Schema】"]
    for table in schema.tables:
        columns = ",\n".join(_m_column(table, column, schema.dialect) for column in table.columns)
        lines += [f"# Table: {tables[table.name]}", "[", columns, "]"]
    lines.append("【Foreign keys】")
    lines += [
        f"{tables[table.name]}.{named(column)}={tables[key.table]}.{named(reference)}"
        for table in schema.tables
        for key in table.foreign_keys
        for column, reference in zip(key.columns, key.references, strict=True)
    ]
    return "\n".join(lines)
