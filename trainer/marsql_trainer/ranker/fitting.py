"""Fitting the ranker's forests, each on what the earlier ones say."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from marsql_core.contracts.errors import InputError
from marsql_grounding.ranker import context
from marsql_grounding.ranker.arrays import Features, Flags, Floats, matrix
from marsql_grounding.ranker.forest import Forest
from marsql_grounding.ranker.weights import SHIPPED, Weights, load_weights
from marsql_trainer.ranker.boosting import Rows, grow
from marsql_trainer.ranker.cases import FOLDS, Case, folds
from marsql_trainer.ranker.lexicon import fit_lexicon
from marsql_trainer.ranker.questions import LabelledQuestion

STEPS = FOLDS + 5
FEWEST_DATABASES = 20
"""Fewer say too little about language, so the shipped lexicon and `answerable` are kept."""
MOST_UNUSED = 16
"""Of a question's unused columns, about this many stand for all in the first round."""


@dataclass(frozen=True)
class _CaseRows:
    """One case's rows for one forest."""

    features: Features
    labels: Flags
    weights: Floats | float = 1.0


def fit(questions: Sequence[LabelledQuestion], step: Callable[[object], None]) -> Weights:
    real = [labelled for labelled in questions if labelled.gold]
    if not real:
        raise InputError("No question has gold SQL that names a table of its database.")
    is_broad = len({labelled.schema.database for labelled in real}) >= FEWEST_DATABASES
    shipped = None if is_broad else load_weights(SHIPPED)

    everything: list[Case] = []
    for fold in folds(questions, shipped.lexicon if shipped else None):
        everything += fold
        step(fold)
    cases = [case for case in everything if case.tables.any()]

    def stage(trees: int, by_case: Iterable[_CaseRows]) -> tuple[Forest, list[Floats]]:
        fitted = _cross_fit(trees, list(by_case), [case.fold % 2 for case in cases])
        step(fitted)
        return fitted

    chance = np.random.default_rng(0)
    column_guess, columns = stage(
        80, (_CaseRows(c.base.columns, c.columns, _thinned(c.columns, chance)) for c in cases)
    )
    guessed = list(zip(cases, columns, strict=True))
    table_guess, tables = stage(
        80, (_CaseRows(context.from_columns(c.base, guess), c.tables) for c, guess in guessed)
    )
    table, tables = stage(
        120,
        (
            _CaseRows(context.among_tables(c.base, guess, others), c.tables)
            for (c, guess), others in zip(guessed, tables, strict=True)
        ),
    )
    in_used_tables = [
        _CaseRows(
            context.within_tables(c.base, guess, others),
            c.columns,
            c.tables[c.base.shortlist.owners].astype(float),
        )
        for (c, guess), others in zip(guessed, tables, strict=True)
    ]
    step(column := grow(_rows(in_used_tables), trees=220))
    step(answerable := shipped.answerable if shipped else _answerable(everything))
    lexicon = shipped.lexicon if shipped else fit_lexicon(real)
    return Weights(lexicon, column_guess, table_guess, table, column, answerable)


def _cross_fit(
    trees: int, by_case: list[_CaseRows], halves: list[int]
) -> tuple[Forest, list[Floats]]:
    """A forest, and what each case is told by one that has not seen its database.

    The next forest learns from the latter how far to trust this one on a user's database.
    """
    whole = grow(_rows(by_case), trees)
    by_half = []
    for half in (0, 1):
        unseen = [rows for rows, own in zip(by_case, halves, strict=True) if own != half]
        by_half.append(grow(_rows(unseen), trees) if 0 < len(unseen) < len(by_case) else whole)
    return whole, [by_half[own](rows.features) for rows, own in zip(by_case, halves, strict=True)]


def _answerable(cases: Sequence[Case]) -> Forest:
    """Strays weigh as much in all as real questions do."""
    real = [bool(case.tables.any()) for case in cases]
    stray_weight = sum(real) / max(1, len(real) - sum(real))
    by_case = [
        _CaseRows(case.base.overall, np.array([is_real]), 1.0 if is_real else stray_weight)
        for case, is_real in zip(cases, real, strict=True)
    ]
    return grow(_rows(by_case), trees=120, depth=4)


def _thinned(used: Flags, chance: np.random.Generator) -> Floats:
    """Row weights that drop most unused columns, and count the rest for as many more."""
    share = min(1, MOST_UNUSED / len(used))
    return np.where(used, 1, (chance.random(len(used)) < share) / share)


def _rows(by_case: Sequence[_CaseRows]) -> Rows:
    parts = []
    for rows in by_case:
        weights = np.broadcast_to(rows.weights, rows.labels.shape)
        counted = weights > 0
        parts.append((matrix(rows.features)[counted], rows.labels[counted], weights[counted]))
    return Rows(list(by_case[0].features), *map(np.concatenate, zip(*parts, strict=True)))
