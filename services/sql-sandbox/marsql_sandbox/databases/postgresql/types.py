"""PostgreSQL's types: what each is called in a result, and how its text is read."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types import TypeInfo

from marsql_sandbox.databases.connection import TypedColumn
from marsql_sandbox.worker import temporal
from marsql_sandbox.worker.documents import parse_json
from marsql_sandbox.worker.values import stored_text
from marsql_sandbox.worker.wire import Row

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType

_UNKNOWN_OID = 0
_LEFT_TO_THE_DRIVER: dict[str, "ColumnType"] = {
    **dict.fromkeys(("int2", "int4", "int8", "oid"), "integer"),
    **dict.fromkeys(("float4", "float8"), "float"),
    "numeric": "decimal",
    "bool": "boolean",
    "bytea": "bytes",
}
_PARSED: dict[str, tuple["ColumnType", Callable[[str], object]]] = {
    "date": ("date", temporal.parse_date),
    "interval": ("interval", temporal.parse_interval),
    **dict.fromkeys(("time", "timetz"), ("time", temporal.parse_time)),
    **dict.fromkeys(("timestamp", "timestamptz"), ("timestamp", temporal.parse_timestamp)),
    **dict.fromkeys(("json", "jsonb"), ("json", parse_json)),
}
_SHOWN = _LEFT_TO_THE_DRIVER | {name: shown for name, (shown, _) in _PARSED.items()}


def register(db: psycopg.Connection[Row]) -> None:
    """Every other type, such as a UUID, a range or an enum, is the text that the server prints."""
    # A SQL_ASCII database holds any bytes, and would fail a query rather than call them UTF-8.
    unchecked = db.pgconn.parameter_status(b"server_encoding") == b"SQL_ASCII"
    db.execute(f"SET client_encoding = {'SQL_ASCII' if unchecked else 'UTF8'}")
    as_text = _loader(str)
    db.adapters.register_loader(_UNKNOWN_OID, as_text)
    for known in db.adapters.types:
        if known.name not in _LEFT_TO_THE_DRIVER:
            loader = _loader(_PARSED[known.name][1]) if known.name in _PARSED else as_text
            db.adapters.register_loader(known.oid, loader)
    enums = db.execute("SELECT oid, typarray FROM pg_catalog.pg_type WHERE typtype = 'e'")
    for oid, array_oid in enums.fetchall():
        TypeInfo(f"enum {oid}", oid, array_oid).register(db)


def columns(cursor: psycopg.Cursor[Row]) -> list[TypedColumn]:
    def shown(oid: int) -> "ColumnType":
        if (known := cursor.adapters.types.get(oid)) is None:
            return "text"
        return "json" if oid == known.array_oid else _SHOWN.get(known.name, "text")

    result = cursor.pgresult
    assert result is not None
    return [
        TypedColumn(
            (result.fname(place) or b"").decode(errors="replace"), shown(result.ftype(place))
        )
        for place in range(result.nfields)
    ]


def _loader(parse: Callable[[str], object]) -> type[Loader]:
    class Parsing(Loader):
        def load(self, data: Buffer) -> object:
            return parse(stored_text(bytes(data)))

    return Parsing
