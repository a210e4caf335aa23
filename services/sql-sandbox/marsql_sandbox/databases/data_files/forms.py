"""The ways in which people write numbers and dates, each as SQL that reads one."""

from typing import NamedTuple

PLACEHOLDER = r"(?i)n/?a|n\.a\.|null|none|nan|\\N|[-–—?]|--|#[a-z/0]+[!?]|#n/a"
"""What stands for a missing value among numbers or dates, a spreadsheet's errors included."""
CODE = r"\d+|\+[\d ()-]+"
"""Digits that are no number: with a leading zero or a plus, or too many for a 64-bit integer."""
SHORT_DATE = r"\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d"

_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d{1,6})?)?( ?[AaPp][Mm])?"
_CLOCKS = "['%H:%M', '%H:%M:%S', '%H:%M:%S.%f', '%I:%M%p', '%I:%M:%S%p']"
_NAMED_DAYS = [
    f"{order} {year}"
    for year in ("%y", "%Y")
    for month in ("%b", "%B")
    for order in (f"%d {month}", f"{month} %d")
]


class Form(NamedTuple):
    type: str
    value: str
    """SQL for the value of the text `v`; NULL unless that is written in this form."""
    setting: str = ""
    choice: str = ""
    """The value of that setting which the form stands for."""
    quick: str = "NULL"
    """The same for its commonest spelling only, where that is much faster."""


def _when(pattern: str, value: str, text: str = "v") -> str:
    return f"CASE WHEN regexp_full_match({text}, '{pattern}') THEN {value} END"


def _size(mark: str, kind: str) -> str:
    """The pattern of a number without its sign. The examples are for a decimal point."""
    point, other = (r"\.", ",") if mark == "." else (",", r"\.")
    # A double holds 15 digits, of which two are left for the fraction.
    digits, groups = (14, 4) if kind == "BIGINT" else (12, 3)
    bare = rf"0|[1-9]\d{{0,{digits}}}"  # 1234, and not 007
    thousands = (
        rf"[1-9]\d?\d?([{other}''’\x{{a0}}\x{{202f}}]\d{{3}}){{1,{groups}}}"  # 1,234 or 1'234
    )
    lakhs = r"|[1-9]\d?(,\d\d){1,3},\d{3}" if mark == "." else ""  # 12,34,567
    whole = f"({bare}|{thousands}{lakhs})"
    if kind == "BIGINT":
        return whole
    spaced = rf"([1-9]\d?\d?( \d{{3}}){{1,3}})?{point}\d+"  # 1 234.5 or .5, and no telephone number
    scientific = rf"\d({point}\d+)?[eE][-+]\d\d\d?|\d{point}\d+[eE]-?\d+"  # and no code such as 1E5
    return rf"({whole}({point}\d+)?|{spaced}|{scientific})"


def _number(mark: str, kind: str, unit: str = "") -> Form:
    size = _size(mark, kind)
    if unit:
        size = rf"([{unit}]\s?[-−]?{size}|{size}[\s\x{{a0}}\x{{202f}}]?[{unit}])"
    signed = rf"[-−]?{size}|{size}-|\({size}\)"
    sign = r"CASE WHEN regexp_matches(v, '^[^\d]*[-−(]|-$') THEN '-' ELSE '' END"
    digits = rf"replace(regexp_replace(v, '[eE][-+]?\d+|[^\d{mark}]', '', 'g'), '{mark}', '.')"
    exponent = "'e-2'" if unit == "%" else r"regexp_extract(v, '[eE][-+]?\d+')"
    return Form(
        kind,
        _when(signed, f"try_cast({sign} || {digits} || {exponent} AS {kind})"),
        "decimal",
        mark,
    )


def _day(order: str, text: str) -> str:
    """With no order, it is only a date that cannot be mistaken. Dots go with the day first."""
    spaced = f"regexp_replace({text}, '[-/., ]+', ' ', 'g')"
    numbers = (
        rf"\d\d?(/\d\d?/|-\d\d?-|\.\d\d?\.)\d{{4}}|{SHORT_DATE}"
        if order
        else r"\d\d?\.\d\d?\.\d{4}"
    )
    formats = {"mdy": ["%m %d %y", "%m %d %Y"], "ymd": ["%y %m %d"]}
    spellings = [
        (r"\d{4}(-\d\d?-|/\d\d?/|\.\d\d\.)\d\d?", ["%Y %m %d"]),
        (numbers, formats.get(order, ["%d %m %y", "%d %m %Y"])),
        (r"(\d\d?[-. ]+[A-Za-z]{3,9}|[A-Za-z]{3,9}\.? \d\d?)[-., ]+(\d\d)?\d\d", _NAMED_DAYS),
    ]
    tries = (_when(each, f"try_strptime({spaced}, {known})", text) for each, known in spellings)
    return f"coalesce({', '.join(tries)})::DATE"


def _moment(order: str) -> str:
    day = _day(order, f"regexp_replace(v, ',?[ T]{_CLOCK}$', '')")
    clock = f"coalesce(nullif(replace(regexp_extract(v, '{_CLOCK}$'), ' ', ''), ''), '0:00')"
    return f"{day} + try_strptime({clock}, {_CLOCKS})::TIME"


_INTEGER = _when(r"-?(0|[1-9]\d{0,17})", "v::BIGINT")
_PLAIN = _when(r"-?(0|[1-9]\d{0,12})(\.\d+)?", "v::DOUBLE")
_ISO_DAY = "CASE WHEN v LIKE '2___-__-__' THEN try_cast(v AS DATE) END"
_ISO_MOMENT = "CASE WHEN v LIKE '2___-__-_____:__:__' THEN try_cast(v AS TIMESTAMP) END"
_ZONED = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?(Z| UTC|[-+]\d\d(:?\d\d)?)"

FORMS = [
    Form("BIGINT", _INTEGER, quick=_INTEGER),
    Form("BOOLEAN", "CASE lower(v) WHEN 'true' THEN true WHEN 'false' THEN false END"),
    _number(".", "BIGINT"),
    _number(",", "BIGINT"),
    _number(".", "DOUBLE")._replace(quick=_PLAIN),
    _number(",", "DOUBLE"),
    *(_number(mark, "DOUBLE", unit) for unit in "%$€£¥" for mark in ".,"),
    *(
        Form(kind, value, "date_order" if order else "", order, quick)
        for order in ("", "dmy", "mdy", "ymd")
        for kind, value, quick in (
            ("DATE", _day(order, "v"), _ISO_DAY),
            ("TIMESTAMP", _moment(order), _ISO_MOMENT),
        )
    ),
    Form("TIMESTAMPTZ", _when(_ZONED, "try_cast(v AS TIMESTAMPTZ)")),
    Form("TIME", _when(r"\d\d?:\d\d:\d\d(\.\d{1,6})?", "try_cast(v AS TIME)")),
]
"""A column has the first in which all its values are written."""
