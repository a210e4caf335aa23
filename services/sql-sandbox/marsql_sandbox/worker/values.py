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


def to_json(value: object) -> object:
    if type(value) is bytes:
        return b2a_base64(value, newline=False).decode()
    if type(value) is float and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def json_bytes(values: list[object]) -> int:
    """About how much of a reply these JSON values take."""
    texts = (len(v) if v.isascii() else len(v.encode()) for v in values if type(v) is str)
    return _BYTES_PER_VALUE * len(values) + sum(texts)


def column_type(values: Iterable[object]) -> "ColumnType":
    return _TYPES.get(frozenset(map(type, values)) - {type(None)}, "unknown")
