"""A Result as an Arrow table, and as HTML for a notebook."""

import json
import re
from base64 import b64decode
from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from html import escape
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType, Result

SHOWN_ROWS = 50
SHOWN_CHARACTERS = 200

_DURATION = re.compile(
    r"(?P<sign>-?)P(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?[\d.]+)S)?)?"
)
_UNFIT = (pa.ArrowException, ArithmeticError, TypeError, ValueError)


def as_arrow(result: "Result") -> pa.Table:
    arrays = [
        _array([row[place] for row in result.rows], column.type)
        for place, column in enumerate(result.columns)
    ]
    return pa.Table.from_arrays(arrays, names=[column.name for column in result.columns])


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _array(values: list[Any], kind: "ColumnType") -> pa.Array:
    """Text, where Arrow has no type that holds every value as it is."""

    def each(parse: Callable[[Any], object], target: pa.DataType | None = None) -> pa.Array:
        return pa.array([None if value is None else parse(value) for value in values], target)

    try:
        match kind:
            case "integer":
                fits = all(abs(value or 0) < 2**63 for value in values)
                return each(int, pa.int64()) if fits else each(Decimal)
            case "float":
                return each(_exactly_float, pa.float64())
            case "decimal":
                return each(Decimal, None if any(values) else pa.decimal128(38, 0))
            case "boolean":
                return each(bool, pa.bool_())
            case "date":
                return each(date.fromisoformat, pa.date32())
            case "time":
                return each(_local_time, pa.time64("us"))
            case "timestamp":
                texts = " ".join(filter(None, values))
                unit = "ns" if re.search(r"\.\d{7}", texts) else "us"
                zone = "UTC" if re.search(r":[\d.]+[-+]", texts) else None
                return each(str, pa.string()).cast(pa.timestamp(unit, zone))
            case "interval":
                spans = each(_interval, pa.month_day_nano_interval())
                has_months = any(span.months for span in spans.to_pylist() if span)
                return spans if has_months else each(_microseconds, pa.duration("us"))
            case "bytes":
                return each(b64decode, pa.binary())
            case "json":
                return each(lambda value: json.dumps(value, ensure_ascii=False), pa.string())
    except _UNFIT:
        pass
    return each(as_text, pa.string())


def _exactly_float(value: int | float | str) -> float:
    if isinstance(value, int) and float(value) != value:  # SQLite mixes the two in one column
        raise ValueError
    return float(value)


def _local_time(text: str) -> time:
    if (parsed := time.fromisoformat(text)).tzinfo or re.search(r"\.\d{7}", text):
        raise ValueError
    return parsed


def _interval(text: str) -> tuple[int, int, int]:
    """Months, days and nanoseconds."""
    if (parts := _DURATION.fullmatch(text)) is None:
        raise ValueError
    sign = -1 if parts["sign"] else 1
    years, months, days, hours, minutes, seconds = (
        sign * Decimal(n or 0) for n in parts.groups()[1:]
    )
    return int(12 * years + months), int(days), int(((hours * 60 + minutes) * 60 + seconds) * 10**9)


def _microseconds(text: str) -> int:
    _, days, nanoseconds = _interval(text)
    return days * 86_400 * 10**6 + nanoseconds // 1000


def as_html(result: "Result") -> str:
    """Notebooks typeset what stands between dollar signs, except in the classes named here."""

    def row(tag: str, values: list[Any]) -> str:
        texts = ("NULL" if value is None else as_text(value) for value in values)
        cut = (t if len(t) <= SHOWN_CHARACTERS else f"{t[:SHOWN_CHARACTERS]}…" for t in texts)
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in cut) + "</tr>"

    notices = [notice.message for notice in (result.error, *result.warnings) if notice]
    table, shown = "", result.rows[:SHOWN_ROWS]
    if result.ok:
        head = row("th", [column.name for column in result.columns])
        body = "".join(row("td", values) for values in shown)
        table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    if result.truncated or len(shown) < len(result.rows):
        total = result.total_rows or (None if result.truncated else len(result.rows))
        notices.append(
            f"The first {len(shown)} "
            + (f"of {total:,} rows." if total else "rows; there are more.")
        )
    remarks = "".join(f"<p>{escape(text)}</p>" for text in notices)
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{remarks}</div>'
