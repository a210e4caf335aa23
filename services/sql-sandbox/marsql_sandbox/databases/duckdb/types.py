"""DuckDB's types: what each is called in a result, and how its values are fetched."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import duckdb

from marsql_sandbox.databases.connection import Reading, TypedColumn
from marsql_sandbox.worker import temporal
from marsql_sandbox.worker.documents import parse_json
from marsql_sandbox.worker.statement import Statement
from marsql_sandbox.worker.wire import Row

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType

BATCH_ROWS = 64

_SIGNED = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_TIMESTAMPS = ("", "_s", "_ms", "_ns", " with time zone")
_SHOWN: dict[str, "ColumnType"] = {
    **dict.fromkeys((*_SIGNED, *(f"u{name}" for name in _SIGNED)), "integer"),
    **dict.fromkeys(("float", "double"), "float"),
    **dict.fromkeys(("varchar", "enum", "uuid", "bit", "bignum"), "text"),
    **dict.fromkeys(("json", "list", "array", "struct", "tuple", "map"), "json"),
    **dict.fromkeys(("time", "time_ns", "time with time zone"), "time"),
    **dict.fromkeys((f"timestamp{suffix}" for suffix in _TIMESTAMPS), "timestamp"),
    "decimal": "decimal",
    "boolean": "boolean",
    "blob": "bytes",
    "date": "date",
    "interval": "interval",
}
# Fetched as text: the driver turns an infinite date into the year 9999, and a month into days.
_PARSERS: dict[str, Callable[[str], object]] = {
    "date": temporal.parse_date,
    "interval": temporal.parse_interval,
    "json": parse_json,
    **{name: temporal.parse_timestamp for name, shown in _SHOWN.items() if shown == "timestamp"},
}


def reading(db: duckdb.DuckDBPyConnection, statement: Statement) -> Reading:
    if statement.explain:
        return [column for column, *_ in db.execute(statement.text).description], _rows(db)
    # A relation is bound, which gives its types, and is not run.
    relation = db.sql(statement.query)
    names = ["json" if str(declared) == "JSON" else declared.id for declared in relation.types]
    columns = [
        TypedColumn(column, _SHOWN.get(name, "unknown"))
        for column, name in zip(relation.columns, names, strict=True)
    ]
    parsers = [_PARSERS.get(name) for name in names]
    if not any(parsers):
        return columns, _rows(db.execute(statement.query))
    texts = (f"#{n}::VARCHAR" if parse else f"#{n}" for n, parse in enumerate(parsers, 1))
    db.execute(f"SELECT {', '.join(texts)} FROM ({_unterminated(statement.query)}\n)")
    return columns, (
        tuple(parse(v) if parse and v else v for parse, v in zip(parsers, row, strict=True))
        for row in _rows(db)
    )


def _unterminated(query: str) -> str:
    encoded = query.encode()
    ends = (at for at, _ in duckdb.tokenize(query) if encoded.startswith(b";", at))
    return encoded[: next(ends, None)].decode()


def _rows(db: duckdb.DuckDBPyConnection) -> Iterator[Row]:
    while batch := db.fetchmany(BATCH_ROWS):
        yield from batch
