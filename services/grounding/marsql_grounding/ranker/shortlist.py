"""A cheap first look at every table, so that the careful one costs the same on any schema."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker.arrays import Flags, Floats, Ints
from marsql_grounding.ranker.question import ParsedQuestion

MOST_TABLES = 64
IN_COLUMN = 0.6
"""What a word in a column's name counts for, beside one in the table's own."""


@dataclass(frozen=True)
class Shortlist:
    tables: Ints
    """Their numbers in the index, ascending."""
    columns: Ints
    starts: Ints
    """Where each table's columns begin among `columns`."""
    owners: Ints
    """Each column's place among `tables`."""
    own_score: Floats
    near_score: Floats
    """That of a table together with its neighbours."""
    family_score: Floats

    def most(self, by_column: Floats) -> Floats:
        """The highest value among each table's columns."""
        return np.maximum.reduceat(by_column, self.starts, axis=0)

    def total(self, by_column: Floats | Flags) -> Floats:
        return np.add.reduceat(by_column.astype(np.float32), self.starts, axis=0)


def shortlist(parsed: ParsedQuestion) -> Shortlist:
    index = parsed.index
    own = np.column_stack([_words_by_table(parsed), *_values_by_table(parsed)])
    ends = index.owners[index.links]
    near, family = own.copy(), np.zeros((index.families.max() + 1, own.shape[1]), own.dtype)
    for here, there in (ends.T, ends.T[::-1]):
        np.maximum.at(near, here, 0.8 * own[there])
    np.maximum.at(family, index.families, own)
    scores = own.sum(axis=1), near.sum(axis=1), family.sum(axis=1)[index.families]

    order = np.argsort(-np.sum(scores, axis=0), kind="stable")
    tables = np.sort(order[index.widths[order] > 0][:MOST_TABLES])
    widths = index.widths[tables]
    return Shortlist(
        tables,
        np.flatnonzero(np.isin(index.owners, tables)),
        np.cumsum(widths) - widths,
        np.repeat(np.arange(len(tables)), widths),
        *(score[tables] for score in scores),
    )


def _words_by_table(parsed: ParsedQuestion) -> Floats:
    """What each word says for each table, and in a last place what all the hints do."""
    index = parsed.index
    said = np.column_stack([parsed.matches**2 * parsed.weights, 0.5 * parsed.hints])
    said = (said[:, said.any(axis=0)] * index.rarity[:, None]).astype(np.float32)

    labels = index.table_labels
    own = said[labels.name.stems].max(axis=1)
    for stems in np.hstack([labels.description.stems, index.family_names.stems]).T:
        own = np.maximum(own, IN_COLUMN * said[stems])
    tables, stems = index.mentions[said.sum(axis=1)[index.mentions[:, 1]] > 0].T
    np.maximum.at(own, tables, IN_COLUMN * said[stems])
    return own  # type: ignore[no-any-return]


def _values_by_table(parsed: ParsedQuestion) -> Iterator[Floats]:
    """What each mention of a value says for each table."""
    index, count = parsed.index, len(parsed.index.widths)
    mentions: dict[str, Floats] = defaultdict(lambda: np.zeros(count, np.float32))
    for value in parsed.values:
        scores, table = mentions[value.mention], index.table_numbers[value.table]
        trusts = [index.lexicon.of(stem).trust for stem in index.lexicon.stems(value.mention)]
        scores[table] = max(scores[table], max(trusts, default=0) * value.score**2)
    for scores in mentions.values():
        yield scores * IN_COLUMN * np.log1p(count / max(1, (scores > 0).sum()))
