"""Counting how questions use words.

A database has at most one vote on a word, however many questions it has, and a word needs several
databases behind it. So the lexicon holds habits of language, and no database's own names.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from marsql_core.sql.words import words
from marsql_grounding.ranker.arrays import Flags, Floats
from marsql_grounding.ranker.lexicon import Lexicon, StemUsage
from marsql_trainer.ranker.questions import LabelledQuestion

DATABASES_A_WORD, DATABASES_A_HINT = 2, 3
WEAKEST_HINT = 0.12
PRIOR_VOTES = 2


@dataclass(frozen=True)
class _StemFlags:
    """For each question of one database and each stem, whether it is..."""

    asked: Flags
    """in the question;"""
    said: Flags
    """in the question or the evidence;"""
    named: Flags
    """in any name of the schema;"""
    at_hand: Flags
    """in the name of a column of a table that the query uses;"""
    used: Flags
    """in a name that the query uses."""


def fit_lexicon(questions: Sequence[LabelledQuestion]) -> Lexicon:
    databases: dict[str, list[LabelledQuestion]] = defaultdict(list)
    for labelled in questions:
        databases[labelled.schema.database].append(labelled)

    def widespread(split: Callable[[str], Iterable[str]]) -> list[str]:
        counts = Counter(
            word
            for group in databases.values()
            for word in {word for labelled in group for word in split(labelled.question)}
        )
        return sorted(w for w, count in counts.items() if count >= DATABASES_A_WORD and w.isalpha())

    splitter = Lexicon(words=widespread(words))
    read = cache(splitter.stems)
    stems = widespread(read)
    usages = [_usage(group, stems, read) for group in databases.values()]

    rare = StemUsage()
    spread = np.mean([usage.asked.any(axis=0) for usage in usages], axis=0)
    # A word that all questions say and few names have, such as "the", points to nothing.
    trust = _rate([(u.said & u.named, u.used) for u in usages], rare.trust * (1 - spread))
    unsaid = _rate([(u.at_hand & ~u.said, u.used) for u in usages], rare.unsaid)
    hints: dict[int, dict[str, float]] = defaultdict(dict)
    for word, name, gain in _hints(usages):
        hints[word][stems[name]] = round(gain, 2)
    habits = {
        stem: StemUsage(
            spread=round(spread[n], 3),
            trust=round(trust[n], 2),
            unsaid=round(unsaid[n], 2),
            hints=hints[n],
        )
        for n, stem in enumerate(stems)
    }
    return Lexicon(words=splitter.words, habits=habits)


def _usage(
    questions: list[LabelledQuestion], stems: list[str], read: Callable[[str], list[str]]
) -> _StemFlags:
    numbers = {stem: number for number, stem in enumerate(stems)}
    names = questions[0].schema.column_names()

    def flags(rows: Sequence[Iterable[str]]) -> Flags:
        found = np.zeros((len(rows), len(stems)), bool)
        for row, texts in enumerate(rows):
            found[row, [numbers[s] for text in texts for s in read(text) if s in numbers]] = True
        return found

    def all_names(tables: dict[str, list[str]]) -> list[str]:
        return [*tables, *(column for columns in tables.values() for column in columns)]

    return _StemFlags(
        asked=flags([[labelled.question] for labelled in questions]),
        said=flags([[labelled.question, labelled.evidence] for labelled in questions]),
        named=flags([all_names(names)]),
        at_hand=flags(
            [[c for table in labelled.gold for c in names[table]] for labelled in questions]
        ),
        used=flags([all_names(labelled.gold) for labelled in questions]),
    )


def _rate(databases: Sequence[tuple[Flags, Flags]], prior: Floats | float) -> Floats:
    """How often a chance is a hit. One chance in a database is half a vote; many, a whole one."""
    chances = np.array([chance.sum(axis=0) for chance, _ in databases])
    hits = np.array([(chance & hit).sum(axis=0) for chance, hit in databases])
    ayes, votes = (hits / (chances + 1)).sum(axis=0), (chances / (chances + 1)).sum(axis=0)
    return (ayes + PRIOR_VOTES * prior) / (votes + PRIOR_VOTES)  # type: ignore[no-any-return]


def _hints(usages: Sequence[_StemFlags]) -> Iterator[tuple[int, int, float]]:
    """Words, and unsaid stems that are used more often beside them than otherwise."""
    count = usages[0].asked.shape[1]
    excess, room, backers = np.zeros((3, count, count), np.float32)
    for usage in usages:
        asked, named = np.flatnonzero(usage.asked.any(axis=0)), np.flatnonzero(usage.named)
        questions = usage.asked[:, asked].T.astype(np.float32)
        silent = ~usage.said[:, named]
        implied = silent & usage.used[:, named]
        usual = implied.sum(axis=0) / np.maximum(silent.sum(axis=0), 1)
        chances, hits = questions @ silent, questions @ implied
        pairs = np.ix_(asked, named)
        excess[pairs] += (hits - chances * usual) / (chances + 1)
        room[pairs] += chances * (1 - usual) / (chances + 1)
        backers[pairs] += hits > chances * usual
    gains = excess / (room + PRIOR_VOTES)
    for word, name in np.argwhere((gains >= WEAKEST_HINT) & (backers >= DATABASES_A_HINT)).tolist():
        yield word, name, float(gains[word, name])
