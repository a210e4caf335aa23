"""From a question to probabilities, in two rounds."""

from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker import context
from marsql_grounding.ranker.arrays import Floats
from marsql_grounding.ranker.features import base_features
from marsql_grounding.ranker.question import ParsedQuestion
from marsql_grounding.ranker.weights import Weights

NO_OPINION = 0.5
"""`answerable` is fitted on as many stray questions as real ones."""


@dataclass(frozen=True)
class Ranking:
    tables: Floats
    """For every table of the index; zero for those not shortlisted."""
    columns: Floats
    answerable: float
    blind: bool
    """The words give the ranker nothing to go on, so the probabilities are mere priors."""


def rank(parsed: ParsedQuestion, weights: Weights) -> Ranking:
    index = parsed.index
    if not index.columns:
        return Ranking(np.zeros(len(index.widths)), np.zeros(0), answerable=0, blind=True)
    base = base_features(parsed)
    column_guess = weights.column_guess(base.columns)
    table_guess = weights.table_guess(context.from_columns(base, column_guess))
    tables = weights.table(context.among_tables(base, column_guess, table_guess))
    given_table = weights.column(context.within_tables(base, column_guess, tables))

    all_tables, all_columns = np.zeros(len(index.widths)), np.zeros(len(index.columns))
    all_tables[base.shortlist.tables] = tables
    all_columns[base.shortlist.columns] = given_table * tables[base.shortlist.owners]
    unreadable = _is_foreign(parsed) or _is_cryptic(parsed)
    answerable = float(weights.answerable(base.overall)[0])
    return Ranking(
        all_tables,
        all_columns,
        max(answerable, NO_OPINION) if unreadable else answerable,
        blind=unreadable or not _shares_a_word(parsed),
    )


def _shares_a_word(parsed: ParsedQuestion) -> bool:
    """One that says something: "of" in `date_of_birth` does not."""
    return bool(((parsed.matches == 1).any(axis=0) & (parsed.trust > 0.5)).any())


def _is_foreign(parsed: ParsedQuestion) -> bool:
    """Enough words to be more than a greeting, and few of them known."""
    habits = parsed.index.lexicon.habits
    plain = parsed.asked & ~parsed.literal
    known = [s in habits for s, p in zip(parsed.stems, plain, strict=True) if p and s.isalpha()]
    return len(known) > 2 and sum(known) < len(known) / 2


def _is_cryptic(parsed: ParsedQuestion) -> bool:
    """A question, to judge by its words, of a schema with hardly a known word in it."""
    index = parsed.index
    known = [len(s) > 2 and s in index.lexicon.habits for s in index.stems if s.isalpha()]
    return parsed.asked.sum() > 3 and sum(known) <= len(known) / 4
