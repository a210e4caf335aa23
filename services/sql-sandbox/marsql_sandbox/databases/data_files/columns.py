"""Which form each column is written in, judged from some of its values."""

import re
from collections import defaultdict
from typing import NamedTuple

from marsql_sandbox.databases.data_files.forms import CODE, FORMS, PLACEHOLDER
from marsql_sandbox.databases.data_files.tables import ReadOptions, Remark

_DOUBTS = {
    "date_order": "the day or the month could come first. Set files.date_order to dmy or mdy.",
    "decimal": "its numbers could have a decimal point or a decimal comma. Set files.decimal.",
}

Sample = dict[str, set[int]]
"""A column's distinct values, each with the numbers of the forms that it is written in."""


class ColumnReading(NamedTuple):
    forms: tuple[int, ...] = ()
    """None for text. Two for text that is in both, and means something else in each."""
    has_placeholders: bool = False
    is_empty: bool = False
    remark: Remark | None = None

    @property
    def is_text(self) -> bool:
        return not (self.forms or self.is_empty)


def readings(samples: list[Sample], options: ReadOptions) -> list[ColumnReading]:
    """What one column shows of the file's decimal mark, or order of dates, settles the others."""
    columns = [_Column(sample, options) for sample in samples]
    shown: defaultdict[str, set[str]] = defaultdict(set)
    for column in columns:
        if len(column.forms) == 1 and (form := FORMS[column.forms[0]]).setting:
            shown[form.setting].add(form.choice)
    return [column.reading(shown, options) for column in columns]


class _Column:
    def __init__(self, sample: Sample, options: ReadOptions) -> None:
        self.placeholders = [value for value in sample if re.fullmatch(PLACEHOLDER, value)]
        allowed = {
            number
            for number, form in enumerate(FORMS)
            if not form.setting or getattr(options, form.setting) in (None, form.choice)
        }
        self.values = {
            v: forms & allowed for v, forms in sample.items() if v not in self.placeholders
        }
        fitting = sorted(allowed.intersection(*self.values.values())) if self.values else []
        if options.date_order == "mdy":  # which holds for dotted dates too
            fitting.sort(
                key=lambda number: (
                    FORMS[number].type in ("DATE", "TIMESTAMP") and not FORMS[number].setting
                )
            )
        self.forms = fitting[:1]
        if fitting and (first := FORMS[fitting[0]]).setting:
            rivals = (n for n in fitting if FORMS[n].setting and FORMS[n].choice != first.choice)
            self.forms += sorted(rivals)[:1]

    def reading(self, shown: dict[str, set[str]], options: ReadOptions) -> ColumnReading:
        if not self.forms:
            is_empty = not (self.values or self.placeholders)
            return ColumnReading(is_empty=is_empty, remark=self._misfit())
        forms, setting = self.forms, FORMS[self.forms[0]].setting
        if len(forms) > 1:
            is_plain = (
                setting == "decimal"
                and options.delimiter != ";"
                and "," not in "".join(self.values)
            )
            choices = shown[setting] or ({"."} if is_plain else set())
            forms = [n for n in forms if {FORMS[n].choice} == choices] or forms
        remark = None
        if len(forms) > 1:
            remark = Remark(
                "file_ambiguous", f"is text, since {_DOUBTS[setting]}", example=min(self.values)
            )
        elif self.placeholders:
            message = "has marks for a missing value, which were read as NULL."
            remark = Remark("file_missing", message, example=min(self.placeholders))
        return ColumnReading(tuple(forms), bool(self.placeholders), remark=remark)

    def _misfit(self) -> Remark | None:
        """For text that is mostly numbers or dates."""
        counts = [sum(n in forms for forms in self.values.values()) for n in range(len(FORMS))]
        best = counts.index(max(counts))
        odd = [
            v for v, forms in self.values.items() if best not in forms and not re.fullmatch(CODE, v)
        ]
        if not odd or 2 * counts[best] < len(self.values):
            return None
        message = (
            "is text, since not all its values are written alike. Mend those, or use TRY_CAST."
        )
        return Remark("file_mixed", message, example=min(odd))
