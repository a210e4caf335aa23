"""Which form each column is written in, judged from some of its values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from marsql_sandbox.databases.data_files.forms import CODE, FORMS, PLACEHOLDER, SHORT_DATE, Form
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


def readings(
    samples: list[Sample], header: Sequence[str], options: ReadOptions
) -> list[ColumnReading]:
    """What one column shows of the file's decimal mark, or order of dates, settles the others."""
    texts = {name.casefold() for name in options.text_columns}
    columns = [
        None if name.casefold() in texts else _SampledColumn(sample, options)
        for name, sample in zip(header, samples, strict=True)
    ]
    shown: defaultdict[str, set[str]] = defaultdict(set)
    for column in filter(None, columns):
        if len(column.forms) == 1 and not column.has_only_dots:
            form = FORMS[column.forms[0]]
            shown[form.setting].add(form.choice)
    return [column.reading(shown) if column else ColumnReading() for column in columns]


def _is_allowed(form: Form, options: ReadOptions) -> bool:
    if form.type in ("DATE", "TIMESTAMP"):
        return form.choice == options.date_order if options.date_order else form.choice != "ymd"
    return not form.setting or options.decimal in (None, form.choice)


class _SampledColumn:
    def __init__(self, sample: Sample, options: ReadOptions) -> None:
        self.options = options
        self.placeholders = {value for value in sample if re.fullmatch(PLACEHOLDER, value)}
        allowed = {number for number, form in enumerate(FORMS) if _is_allowed(form, options)}
        self.values = {
            v: forms & allowed for v, forms in sample.items() if v not in self.placeholders
        }
        fitting = sorted(allowed.intersection(*self.values.values())) if self.values else []
        self.forms = fitting[:1]
        """The first that fits, and any rival that reads it otherwise."""
        if fitting and (first := FORMS[fitting[0]]).setting:
            self.forms += [n for n in fitting if FORMS[n].choice not in ("", first.choice)][:1]
        joined = "".join(self.values)
        self.has_only_dots = (
            not options.decimal
            and re.fullmatch(r"[-\d]*\.[-\d.]*", joined)
            and all(FORMS[n].choice == "," for n in self.forms)
        )
        """As `1.234.567` has, which may as well be an address or a code."""
        self._has_commas = "," in joined

    def reading(self, shown: defaultdict[str, set[str]]) -> ColumnReading:
        if not self.forms:
            is_empty = not (self.values or self.placeholders)
            return ColumnReading(is_empty=is_empty, remark=self._misfit())
        if self.has_only_dots and shown["decimal"] != {","}:
            return ColumnReading()
        forms, setting = self.forms, FORMS[self.forms[0]].setting
        if len(forms) > 1:
            is_plain = (
                setting == "decimal" and self.options.delimiter != ";" and not self._has_commas
            )
            choices = shown[setting] or ({"."} if is_plain else set())
            forms = [n for n in forms if {FORMS[n].choice} == choices] or forms
        if len(forms) > 1:
            remark = Remark(
                "file_ambiguous", f"is text, since {_DOUBTS[setting]}", example=min(self.values)
            )
            return ColumnReading(tuple(forms), bool(self.placeholders), remark=remark)
        first = next(self._remarks(FORMS[forms[0]]), None)
        return ColumnReading(tuple(forms), bool(self.placeholders), remark=first)

    def _remarks(self, form: Form) -> Iterator[Remark]:
        """On a column that was given a type, the gravest first."""
        options = self.options
        if form.choice == "," == options.delimiter and not options.decimal:
            message = "was read with a decimal comma. Set files.decimal or files.text_columns."
            yield Remark("file_guess", message, example=min(self.values))
        short = [value for value in self.values if re.match(rf"({SHORT_DATE})(?!\d)", value)]
        if short and form.setting == "date_order" and not options.date_order:
            message = (
                f"has years of two digits, read as {form.choice} from 1969 to 2068. "
                "Set files.date_order."
            )
            yield Remark("file_guess", message, example=min(short))
        padded = [
            value for value in self.values if f"{value}0" in self.values and form.choice in value
        ]
        if padded and form.type == "DOUBLE":
            message = "was read as numbers, which lose a last 0. Set files.text_columns to keep it."
            yield Remark("file_guess", message, example=f"{min(padded)}0")
        if self.placeholders:
            message = "has marks for a missing value, which were read as NULL."
            yield Remark("file_missing", message, example=min(self.placeholders))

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
