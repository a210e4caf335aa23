"""MySQL's types: what each is called in a result, and how its bytes are read."""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from typing import TYPE_CHECKING, Any

from pymysql.constants import FIELD_TYPE as TYPE
from pymysql.constants import FLAG

from marsql_sandbox.databases.connection import TypedColumn
from marsql_sandbox.worker import temporal
from marsql_sandbox.worker.documents import parse_json
from marsql_sandbox.worker.values import stored_text
from marsql_sandbox.worker.wire import Row

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType

Kind = tuple["ColumnType", Callable[[bytes], object]]

_BINARY_CHARSET = 63


def _from_text(parse: Callable[[str], object]) -> Callable[[bytes], object]:
    return lambda sent: parse(stored_text(sent))


def _time_or_span(text: str) -> object:
    """TIME is both a time of day and a span of up to 838 hours either way."""
    of_day = 0 <= int(text.partition(":")[0]) < 24 and not text.startswith("-")
    return temporal.parse_time(text) if of_day else temporal.parse_interval(text)


def _bits(field: Any, sent: bytes) -> int:
    """A BIT comes as bytes, but some functions of one send digits and declare the same type.

    Where both readings fit the width, MariaDB's flag on computed values decides.
    """
    as_bytes = int.from_bytes(sent)
    if not sent.isdigit() or int(sent).bit_length() > field.length:
        return as_bytes
    bytes_fit = len(sent) == math.ceil(field.length / 8) and as_bytes.bit_length() <= field.length
    return as_bytes if bytes_fit and not field.flags & FLAG.BINARY else int(sent)


_INTEGERS = (TYPE.TINY, TYPE.SHORT, TYPE.INT24, TYPE.LONG, TYPE.LONGLONG, TYPE.YEAR)
_KINDS: dict[int, Kind] = {
    **dict.fromkeys(_INTEGERS, ("integer", int)),
    TYPE.FLOAT: ("float", float),
    TYPE.DOUBLE: ("float", float),
    TYPE.DECIMAL: ("decimal", _from_text(Decimal)),
    TYPE.NEWDECIMAL: ("decimal", _from_text(Decimal)),
    TYPE.DATE: ("date", _from_text(temporal.parse_date)),
    TYPE.TIME: ("time", _from_text(_time_or_span)),
    TYPE.DATETIME: ("timestamp", _from_text(temporal.parse_timestamp)),
    TYPE.TIMESTAMP: ("timestamp", _from_text(temporal.parse_timestamp)),
    TYPE.JSON: ("json", _from_text(parse_json)),
    TYPE.NULL: ("unknown", bytes),
}


def columns(fields: list[Any]) -> list[TypedColumn]:
    return [TypedColumn(field.name, _kind(field)[0]) for field in fields]


def parsed(fields: list[Any], rows: Iterator[Row]) -> Iterator[Row]:
    parsers = [_kind(field)[1] for field in fields]
    for row in rows:
        yield tuple(v if v is None else parse(v) for parse, v in zip(parsers, row, strict=True))


def _kind(field: Any) -> Kind:
    if field.type_code == TYPE.BIT:
        return "integer", partial(_bits, field)
    if field.type_code in _KINDS:
        return _KINDS[field.type_code]
    return ("bytes", bytes) if field.charsetnr == _BINARY_CHARSET else ("text", stored_text)
