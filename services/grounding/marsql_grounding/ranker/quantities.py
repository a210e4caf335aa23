"""The columns that a question may mean when it asks for a quantity in a word that no name has.

The ranker matches words, so it cannot get from "revenue" to `amount`, or from "duration" to
`milliseconds`. A model can, if it is shown the columns that hold quantities.
"""

import re
from collections.abc import Iterator
from itertools import takewhile

import numpy as np

from marsql_core.contracts.schema import Column
from marsql_grounding.ranker.arrays import Floats
from marsql_grounding.ranker.index import SchemaIndex
from marsql_grounding.ranker.question import ParsedQuestion

MOST_MEASURES = 8
FRACTIONAL = 5
"""A column of whole numbers is more often a code or a year, so one of fractions ranks higher."""
COMMON = 0.15
"""A word that the questions of more databases than this use is no name of a quantity."""
SURE_MATCH = 0.5

_BEFORE_A_QUANTITY = re.compile(
    r"\b(?:total|sum of|average|avg|mean|median|overall|(?:high|low|larg|small|bigg|great)est|most"
    r"|least|m(?:ax|in)(?:imum)?|(?:dai|week|month|quarter|year)ly|annual|by|our"
    r"|how much(?: (?:did|do|does|has|have|was|were)(?: the)? \w+)?|what (?:was|were) the)"
    r"(?=((?: \w+){1,3}))",
    re.IGNORECASE,
)
_AFTER_A_QUANTITY = re.compile(
    r"\b(\w+) (?:(?:the )?(?:most|least)\b(?! \w+(?:s|ly)\b)|(?:more|less) than|per\b)",
    re.IGNORECASE,
)
_TIME = re.compile(
    r"\b(?:(?:19|20)\d\d|(?:dai|week|month|quarter|year)(?:s|ly)?|days?|today|yesterday|annual)\b",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"real|numeric|dec|float|double|money", re.IGNORECASE)
_NUMBER = re.compile(rf"{_FRACTION.pattern}|number|\w*int(?:eger)?\d*\b", re.IGNORECASE)
_DATE = re.compile(r"date|timestamp|_at\b", re.IGNORECASE)


def unnamed_quantities(parsed: ParsedQuestion, likely: Floats) -> list[int]:
    """The likeliest measures, and their tables' dates if the question is about a time."""
    index = parsed.index
    phrases = _BEFORE_A_QUANTITY.findall(parsed.question)
    phrases += _AFTER_A_QUANTITY.findall(parsed.question)
    unknown = [phrase for phrase in phrases if any(_unknown_words(parsed, phrase))]
    if not unknown:
        return []
    measures = _measures(index, likely)
    named = {int(stem) for stem in index.column_labels.name.stems[measures].ravel()}
    if all(named & {index.stems.get(s) for s in _telling(index, phrase)} for phrase in unknown):
        return []  # "average yearly salary": the unknown word only qualifies a known one
    measures = measures[:MOST_MEASURES]
    if not _TIME.search(parsed.question):
        return measures
    beside = np.flatnonzero(np.isin(index.owners, index.owners[measures])).tolist()
    dates = [n for n in beside if _DATE.search(f"{index.columns[n].name} {index.columns[n].type}")]
    return measures + sorted(dates, key=lambda number: -likely[number])[:MOST_MEASURES]


def _telling(index: SchemaIndex, phrase: str) -> list[str]:
    """Its stems up to the first that is neither rare nor in a name."""

    def tells(stem: str) -> bool:
        spread = index.lexicon.of(stem).spread
        return spread < COMMON or (stem in index.stems and spread < 0.5)

    return list(takewhile(tells, index.lexicon.stems(phrase)))


def _unknown_words(parsed: ParsedQuestion, phrase: str) -> Iterator[str]:
    """Those that no name, no value and no evidence accounts for."""
    index = parsed.index
    explained = set(index.lexicon.stems(parsed.evidence))
    for value in parsed.values:
        explained.update(index.lexicon.stems(value.mention) if value.score > SURE_MATCH else ())
    for stem in _telling(index, phrase):
        if stem.isalpha() and stem in parsed.stems and stem not in explained:
            place = parsed.stems.index(stem)
            if not parsed.literal[place] and parsed.matches[:, place].max() < SURE_MATCH:
                yield stem


def _measures(index: SchemaIndex, likely: Floats) -> list[int]:
    """The shortlisted columns of numbers that are no keys, the likeliest first."""
    keys = sum(index.traits[name] for name in ("primary", "refers", "referred_to", "named_as_key"))
    numbers = [
        number
        for number in np.flatnonzero((likely > 0) & (keys == 0)).tolist()
        if _holds_numbers(index.columns[number])
    ]

    def worth(number: int) -> float:
        is_fraction = _FRACTION.match(index.columns[number].type)
        return float(likely[number]) * (FRACTIONAL if is_fraction else 1)

    return sorted(numbers, key=worth, reverse=True)


def _holds_numbers(column: Column) -> bool:
    if column.type:
        return bool(_NUMBER.match(column.type))
    return any(isinstance(value, int | float) for value in column.examples)
