"""A question, word by word, in the terms of one schema."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from marsql_core.contracts.values import StoredValue
from marsql_grounding.ranker.arrays import Flags, Floats
from marsql_grounding.ranker.index import SchemaIndex

MOST_WORDS = 256
"""Of the question, and of the evidence. Past it, words that the schema lacks are dropped."""
_LONGEST_PHRASE = 8
_LITERAL = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|(?<=[\w,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*""")


@dataclass(frozen=True)
class ParsedQuestion:
    index: SchemaIndex
    question: str
    evidence: str
    values: Sequence[StoredValue]
    stems: list[str]
    """The question's, and then the evidence's."""
    asked: Flags
    """Which of the words are the question's."""
    literal: Flags
    """Which are quoted or capitalised, and so likely to be a value."""
    trust: Floats
    weights: Floats
    """How much each word says about what is asked for. A repeated word shares its weight."""
    matches: Floats
    """For each stem of the schema and each word, how surely they mean the same."""
    hints: Floats
    """For each stem of the schema, how surely some word points to it."""
    phrases: dict[int, list[range]]
    """Where each name that is said in full stands, by its number."""


def parse_question(
    index: SchemaIndex, question: str, evidence: str, values: Sequence[StoredValue]
) -> ParsedQuestion:
    asked = _stems(index, question) or [""]
    stems = asked + _stems(index, evidence)
    habits = [index.lexicon.of(stem) for stem in stems]

    matches = np.zeros((len(index.stems), len(stems)), np.float32)
    hints = np.zeros(len(index.stems), np.float32)
    for place, stem in enumerate(stems):
        for number, surely in index.alike(stem).items():
            matches[number, place] = surely
        for hinted, surely in habits[place].hints.items():
            if known := index.stems.get(hinted):
                hints[known] = max(hints[known], surely)

    phrases: dict[int, list[range]] = {}
    for span, said in _spans(stems):
        if phrase := index.phrases.get("".join(said)):
            phrases.setdefault(phrase, []).append(span)
        for number, surely in _contractions(index, said):
            matches[number, span] = np.maximum(matches[number, span], surely)
    matches[0] = 0

    literals = set(index.lexicon.stems(" ".join(_LITERAL.findall(question))))
    trust = np.array([habit.trust for habit in habits], np.float32)
    commonness = np.array([habit.spread for habit in habits], np.float32)
    repeats = np.array([stems.count(stem) for stem in stems], np.float32)
    return ParsedQuestion(
        index=index,
        question=question,
        evidence=evidence,
        values=[value for value in values if (value.table, value.column) in index.column_numbers],
        stems=stems,
        asked=np.arange(len(stems)) < len(asked),
        literal=np.array([stem in literals for stem in stems]),
        trust=trust,
        weights=trust * (1 - 0.8 * commonness) / repeats,
        matches=matches,
        hints=hints,
        phrases=phrases,
    )


def _stems(index: SchemaIndex, text: str) -> list[str]:
    stems = index.lexicon.stems(text)
    if len(stems) > MOST_WORDS:
        stems = [stem for stem in dict.fromkeys(stems) if stem in index.stems]
    return stems[:MOST_WORDS]


def _spans(stems: list[str]) -> Iterator[tuple[range, list[str]]]:
    for start in range(len(stems)):
        for stop in range(start + 1, min(start + _LONGEST_PHRASE, len(stems)) + 1):
            yield range(start, stop), stems[start:stop]


def _contractions(index: SchemaIndex, said: list[str]) -> Iterator[tuple[int, float]]:
    """Stems that stand for several words: `zipcod`, `fname` for first name, `dob`."""
    if len(said) == 2:
        forms = {said[0] + said[1]: 1.0, said[0][:1] + said[1]: 0.9}
    else:
        forms = {"".join(stem[:1] for stem in said): 0.6} if len(said) > 2 else {}
    for form, surely in forms.items():
        if form in index.stems and (surely == 1 or form not in index.lexicon.words):
            yield index.stems[form], surely
