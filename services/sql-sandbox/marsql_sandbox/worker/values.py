"""A driver's values as JSON, and the types that they show."""

import math
from binascii import b2a_base64
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING

from marsql_sandbox.worker.temporal import iso_duration, months_and_microseconds

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType

_TYPES: dict[frozenset[type], "ColumnType"] = {
    frozenset({int}): "integer",
    frozenset({float}): "float",
    frozenset({int, float}): "float",
    frozenset({str}): "text",
    frozenset({bytes}): "bytes",
}


def stored_text(stored: bytes) -> str:
    """Connections keep bytes that are not UTF-8 as surrogates, so that no two texts become one."""
    return stored.decode(errors="surrogateescape")


def stored_bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def to_json(value: object) -> object:
    match value:
        case str():
            return value if value.isascii() else stored_bytes(value).decode(errors="replace")
        case int() | None:
            return value
        case float() if math.isfinite(value):
            return value
        case float():
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case bytes():
            return b2a_base64(value, newline=False).decode()
        case Decimal():
            return f"{value:f}"
        case date() | time():
            return value.isoformat()
        case timedelta():
            return iso_duration(value)
        case list() | tuple():
            return list(map(to_json, value))
        case dict():
            return {str(to_json(key)): to_json(item) for key, item in value.items()}
    return str(value)


def to_exact(value: object) -> object:
    """A value that JSON would change, or take for another, is tagged with its kind."""
    match value:
        case str() if to_json(value) != value:
            return {"text": stored_bytes(value).hex()}
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case str() | int() | float() | None:
            return value
        case bytes():
            return {"bytes": value.hex()}
        case Decimal():
            return {"decimal": str(value)}
        case datetime():
            return {"timestamp": value.isoformat()}
        case date():
            return {"date": value.isoformat()}
        case time():
            return {"time": value.isoformat()}
        case timedelta():
            return {"interval": list(months_and_microseconds(value))}
        case list() | tuple():
            return {"array": list(map(to_exact, value))}
        case dict():
            return {"object": [[to_exact(key), to_exact(item)] for key, item in value.items()]}
    return str(value)


def column_type(values: Iterable[object]) -> "ColumnType":
    return _TYPES.get(frozenset(map(type, values)) - {type(None)}, "unknown")
