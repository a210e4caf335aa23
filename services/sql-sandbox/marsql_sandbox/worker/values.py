"""A driver's values as JSON, and the types that they show."""

import math
from binascii import b2a_base64
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from marsql_core.results import ColumnType

_TYPES: dict[frozenset[type], "ColumnType"] = {
    frozenset({int}): "integer",
    frozenset({float}): "float",
    frozenset({int, float}): "float",
    frozenset({str}): "text",
    frozenset({bytes}): "bytes",
}
_BYTES_PER_VALUE = 8


def stored_bytes(text: str) -> bytes:
    """Adapters keep bytes that are not UTF-8 as surrogates, so that no two texts become one."""
    return text.encode(errors="surrogateescape")


def to_json(value: object) -> object:
    if type(value) is str:
        return value if value.isascii() else stored_bytes(value).decode(errors="replace")
    if type(value) is bytes:
        return b2a_base64(value, newline=False).decode()
    if type(value) is float and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def to_exact(value: object) -> object:
    if (shown := to_json(value)) == value:
        return shown
    if type(value) is str:
        return {"text": stored_bytes(value).hex()}
    if type(value) is bytes:
        return {"bytes": value.hex()}
    return {"float": repr(value)}


def json_bytes(values: list[object]) -> int:
    """About how much of a reply these JSON values take."""
    texts = (len(v) if v.isascii() else len(v.encode()) for v in values if type(v) is str)
    nested = (len(str(v)) for v in values if type(v) in (dict, list))
    return _BYTES_PER_VALUE * len(values) + sum(texts) + sum(nested)


def column_type(values: Iterable[object]) -> "ColumnType":
    return _TYPES.get(frozenset(map(type, values)) - {type(None)}, "unknown")
