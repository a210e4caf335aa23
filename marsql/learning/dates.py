"""Telling how dates are written, where a column keeps them as text or as numbers."""

import re
from collections.abc import Sequence
from datetime import datetime

from marsql_core.sql.words import words

_DAYS = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y-%m", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y",
    "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y",
    "%b %d, %Y", "%B %d, %Y",
)  # fmt: skip
_SHOWN = {"Y": "YYYY", "y": "YY", "m": "MM", "d": "DD", "b": "Mon", "B": "Month"}
_TIME = re.compile(r"([ T])\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AP]M)?(Z| ?[+-]\d\d(?::?\d\d)?)?$")
_TIME_SHOWN = (":SS", ".fff", " AM", " and a zone")
_OF_TIME = {"at", "on", "date", "dt", "day", "time", "timestamp", "ts", "created", "updated"}
_SINCE_1970 = {"seconds": 1, "milliseconds": 1000}
_YEARS_1990_TO_2100 = 631_152_000, 4_102_444_800


def date_format(column: str, values: Sequence[object]) -> str:
    """Empty unless they are all dates. Where day and month could be either way, it says both."""
    says_time = not _OF_TIME.isdisjoint(words(column))
    if numbers := [value for value in values if isinstance(value, int)]:
        first, last = _YEARS_1990_TO_2100
        for unit, scale in _SINCE_1970.items():
            if says_time and first * scale <= min(numbers) and max(numbers) <= last * scale:
                return f"{unit} since 1970"
    texts = [str(value) for value in values]
    days = [_TIME.sub("", text) for text in texts]
    if not days or (not says_time and days[0].isdigit()):
        return ""
    fitting = [form for form in _DAYS if all(_fits(day, form) for day in days)]
    shown = " or ".join(re.sub("%(.)", lambda part: _SHOWN[part[1]], form) for form in fitting)
    if shown and (time := _TIME.search(max(texts, key=len))):
        parts = (each for each, found in zip(_TIME_SHOWN, time.groups()[1:], strict=True) if found)
        return f"{shown}{time[1]}HH:MM{''.join(parts)}"
    return shown


def _fits(text: str, form: str) -> bool:
    try:
        year = datetime.strptime(text, form).year
    except ValueError:
        return False
    return not text.isdigit() or (len(text) == len("YYYYMMDD") and 1900 <= year <= 2100)
