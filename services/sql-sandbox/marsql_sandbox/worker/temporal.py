"""Dates, times and intervals, read from the text that PostgreSQL, MySQL and DuckDB all print.

Drivers fail on, or round, what Python's types cannot hold. Here that stays text, in ISO 8601.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Self, TypeVar

T = TypeVar("T")

MICROSECOND = timedelta(microseconds=1)
_MONTH = timedelta(days=30)
_INFINITIES = {"infinity": "Infinity", "-infinity": "-Infinity"}


class Interval(timedelta):
    """Compares as the engines do, with months of 30 days, and remembers its months."""

    months: int

    def __new__(cls, months: int, microseconds: int) -> Self:
        interval = super().__new__(cls, days=months * _MONTH.days, microseconds=microseconds)
        interval.months = months
        return interval


def months_and_microseconds(span: timedelta) -> tuple[int, int]:
    months = span.months if isinstance(span, Interval) else 0
    return months, (span - months * _MONTH) // MICROSECOND


def iso_duration(span: timedelta) -> str:
    months, microseconds = months_and_microseconds(span)
    years, odd_months = divmod(abs(months), 12)
    seconds, fraction = divmod(abs(microseconds), 10**6)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    exact_seconds = f"{seconds}.{fraction:06}".rstrip("0").rstrip(".")
    # One sign leads, unless the months and the rest point in opposite directions.
    mixed = months * microseconds < 0

    def parts(total: int, **amounts: object) -> str:
        sign = "-" if mixed and total < 0 else ""
        return "".join(f"{sign}{n}{unit}" for unit, n in amounts.items() if str(n) != "0")

    calendar = parts(months, Y=years, M=odd_months) + parts(microseconds, D=days)
    clock = parts(microseconds, H=hours, M=minutes, S=exact_seconds)
    lead = "-" if not mixed and min(months, microseconds) < 0 else ""
    return f"{lead}P{calendar}T{clock or '0S'}" if clock or not calendar else f"{lead}P{calendar}"


def parse_date(text: str) -> date | str:
    return _in_range(date.fromisoformat, text)


def parse_timestamp(text: str) -> datetime | str:
    return _in_range(datetime.fromisoformat, text)


def parse_time(text: str) -> time | str:
    return text if text.startswith("24:") else time.fromisoformat(text)


def parse_interval(text: str) -> Interval | str:
    """Reads `1 year 2 mons -3 days 04:05:06.7`, or any part of that."""
    if text in _INFINITIES:
        return _INFINITIES[text]
    counts = {unit: int(n) for n, unit in re.findall(r"(-?\d+) (year|mon|day)", text)}
    microseconds = counts.get("day", 0) * 86_400 * 10**6
    if clock := re.search(r"(-?)(\d+):(\d+):(\d+)\.?(\d*)", text):
        sign, hours, minutes, seconds, fraction = clock.groups()
        whole = (int(hours) * 60 + int(minutes)) * 60 + int(seconds)
        microseconds += int(f"{sign}{whole}{fraction:0<6}")
    try:
        return Interval(12 * counts.get("year", 0) + counts.get("mon", 0), microseconds)
    except OverflowError:
        return text


def _in_range(parse: Callable[[str], T], text: str) -> T | str:
    if "BC" not in text:
        try:
            return parse(text)
        except ValueError:
            pass
    if text in _INFINITIES:
        return _INFINITIES[text]
    digits, _, rest = re.sub(r" \(?BC\)?", "", text).replace(" ", "T").partition("-")
    year = 1 - int(digits) if "BC" in text else int(digits)
    return f"{year:04}-{rest}" if 0 <= year <= 9999 else f"{year:+05}-{rest}"
