"""Trino's types: what each is called in a result, and its values out of the server's JSON."""

import re
from base64 import b64decode
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from marsql_sandbox.databases.connection import TypedColumn
from marsql_sandbox.worker import temporal
from marsql_sandbox.worker.documents import parse_json

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType

Signature = dict[str, Any]
Parser = Callable[[Any], object]

_MOMENT = re.compile(r"(?P<day>\S+) (?P<clock>[\d:.]+)(?: (?P<zone>\S+))?")
_FINER_THAN_PYTHON = re.compile(r"\.\d{6}0*[1-9]")


def _timestamp(text: str) -> datetime | str:
    """What Python cannot hold stays text, in ISO 8601."""
    parts = _MOMENT.fullmatch(text)
    assert parts
    local, zone = f"{parts['day']}T{parts['clock']}", parts["zone"] or ""
    try:
        moment = datetime.fromisoformat(local + zone * zone.startswith(("+", "-")))
    except ValueError:
        return local + zone
    if zone and not moment.tzinfo:
        moment = moment.replace(tzinfo=ZoneInfo(zone))
    if _FINER_THAN_PYTHON.search(local):
        return local + moment.isoformat(timespec="seconds")[19:]
    return moment


def _date(text: str) -> object:
    return text if text.startswith(("+", "-")) else temporal.parse_date(text)


def _time(text: str) -> time | str:
    return text if _FINER_THAN_PYTHON.search(text) else time.fromisoformat(text)


def _months(text: str) -> temporal.Interval:
    years, months = map(int, text.removeprefix("-").split("-"))
    return temporal.Interval((12 * years + months) * (-1 if text.startswith("-") else 1), 0)


def _days(text: str) -> object:
    days, clock = text.split()
    return temporal.parse_interval(f"{days} days {'-' * text.startswith('-')}{clock}")


_TYPES: dict[str, tuple["ColumnType", Parser | None]] = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint"), ("integer", None)),
    **dict.fromkeys(("real", "double"), ("float", float)),
    **dict.fromkeys(("varchar", "char", "uuid", "ipaddress"), ("text", None)),
    **dict.fromkeys(("array", "map", "row"), ("json", None)),
    **dict.fromkeys(("time", "time with time zone"), ("time", _time)),
    **dict.fromkeys(("timestamp", "timestamp with time zone"), ("timestamp", _timestamp)),
    "boolean": ("boolean", None),
    "decimal": ("decimal", Decimal),
    "varbinary": ("bytes", b64decode),
    "json": ("json", parse_json),
    "date": ("date", _date),
    "interval year to month": ("interval", _months),
    "interval day to second": ("interval", _days),
}


def column(described: dict[str, Any]) -> TypedColumn:
    return TypedColumn(described["name"], _known(described["typeSignature"])[0])


def parser(signature: Signature) -> Parser:
    parse = _of_nested(signature) or _known(signature)[1]
    return lambda value: value if value is None or parse is None else parse(value)


def _known(signature: Signature) -> tuple["ColumnType", Parser | None]:
    return _TYPES.get(signature["rawType"].lower(), ("unknown", None))


def _of_nested(signature: Signature) -> Parser | None:
    """A row with named fields becomes an object."""
    inner = [argument["value"] for argument in signature["arguments"]]
    match signature["rawType"]:
        case "array":
            item = parser(inner[0])
            return lambda values: list(map(item, values))
        case "map":
            value = parser(inner[1])
            return lambda values: {key: value(each) for key, each in values.items()}
        case "row":
            fields = [parser(field["typeSignature"]) for field in inner]
            names = [(field.get("fieldName") or {}).get("name") for field in inner]
            is_named = all(names) and len(set(names)) == len(names)

            def row(values: list[Any]) -> object:
                parsed = [parse(each) for parse, each in zip(fields, values, strict=True)]
                return dict(zip(names, parsed, strict=True)) if is_named else parsed

            return row
    return None
