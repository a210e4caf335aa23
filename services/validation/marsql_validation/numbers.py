"""Whether every number in a sentence comes from given sources."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

_NUMBER = re.compile(r"(?:(?<![\w.,])[-−][$€£]?)?(?:\d+(?:[.,'\u00a0\u202f]\d+)*|(?<![\w.])\.\d+)")
_GROUPED = r"\d{{1,3}}(?:[{0}'\u00a0\u202f]\d{{3}})+"
_IN_WORDS = {
    word: Decimal(value)
    for value, word in enumerate(
        "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
    )
}
_PRONOUN = re.compile(r"\b(?:the|this|that|which|each|any|no|only|\w+st) one\b|\bone of\b")
_UNCHECKABLE = re.compile(
    r"\b(?:(?:thir|four|fif|six|seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|(?:dozen|hundred|thousand|[mb]illion|trillion)s?|half|twice|double|triple)\b"
    r"|(?<=\d)(?:k|m|bn)\b"
)
"""Amounts in words, and factors. One stands only where a source has the very word."""


def is_borne_out(sentence: str, sources: Iterable[object]) -> bool:
    """A number may be spelt with either decimal mark, or be rounded to one decimal or more."""
    text, sentence = "\n".join(map(_as_text, sources)).lower(), sentence.lower()
    known = {value for number in _NUMBER.findall(text) for value in _values(number)}
    known |= {Decimal(digits) for digits in re.findall(r"(?<=\d[-/:])\d+|\d+(?=[-/:]\d)", text)}
    known |= set(_spelt(text))
    return (
        all(any(_is_among(v, known) for v in _values(each)) for each in _NUMBER.findall(sentence))
        and set(_spelt(sentence)) <= known
        and set(_UNCHECKABLE.findall(sentence)) <= set(_UNCHECKABLE.findall(text))
    )


def _as_text(source: object) -> str:
    return format(Decimal(repr(source)), "f") if isinstance(source, float) else str(source)


def _values(written: str) -> Iterator[Decimal]:
    """`1,234` is a thousand in London and a little over one in Berlin."""
    sign, digits = "-" if written[0] in "-−" else "", written.lstrip("-−$€£")
    for point, separator in ".,", ",.":
        whole, _, fraction = digits.partition(point)
        if re.fullmatch(rf"\d*|{_GROUPED.format(separator)}", whole) and (
            not fraction or fraction.isdigit()
        ):
            yield Decimal(sign + re.sub(r"\D", "", whole) + (fraction and f".{fraction}"))


def _spelt(text: str) -> Iterator[Decimal]:
    return (
        _IN_WORDS[word] for word in re.findall(r"\w+", _PRONOUN.sub("", text)) if word in _IN_WORDS
    )


def _is_among(value: Decimal, known: set[Decimal]) -> bool:
    if re.search(r"\.\d\d0$", str(value)):  # `12,000` is not a way to write 12
        known = {each for each in known if re.search(r"\.\d{3}", str(each))}
    if value in known or "." not in str(value):
        return value in known
    for each in known:
        with suppress(InvalidOperation):  # too many digits to round
            if each.quantize(value, ROUND_HALF_UP) == value:
                return True
    return False
