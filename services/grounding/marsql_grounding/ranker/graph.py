"""How the shortlisted tables can be joined."""

from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker.arrays import Flags, Floats, Ints
from marsql_grounding.ranker.index import SchemaIndex
from marsql_grounding.ranker.shortlist import Shortlist

FAR = 9
"""The distance of tables with no path between them."""


@dataclass(frozen=True)
class JoinGraph:
    joins: Flags
    """For each column and each other table, whether a key leads from one to the other."""
    shares_key: Flags
    """Whether the table has the same key, as two that refer to a third do."""
    namesakes: Flags
    """Whether the table, being of the family, has a column of the same name."""
    adjacent: Flags
    """For each pair of tables."""
    may_join: Flags
    """By a shared key, or by namesakes that look like keys."""
    related: Flags
    """Of one family."""
    distances: Floats


def graph_of(index: SchemaIndex, listed: Shortlist) -> JoinGraph:
    count = len(listed.tables)
    others = listed.owners[:, None] != np.arange(count)
    families = index.families[listed.tables]
    related = (families[:, None] == families) & ~np.eye(count, dtype=bool)

    inside = index.links[np.isin(index.links, listed.columns).all(axis=1)]
    ends = np.searchsorted(listed.columns, inside)
    joins = np.zeros_like(others)
    joins[ends, listed.owners[ends[:, ::-1]]] = True
    joins &= others

    def tables_with(groups: Ints) -> Flags:
        _, group = np.unique(groups[listed.columns], return_inverse=True)
        has = np.zeros((group.max() + 1, count), bool)
        has[group, listed.owners] = True
        return has[group] & others  # type: ignore[no-any-return]

    shares_key = tables_with(index.key_groups)
    # Where no keys are known, each table is a family of its own.
    loose = ~related.any(axis=1)
    namesakes = tables_with(index.spellings) & (related | loose | loose[:, None])[listed.owners]
    traits = index.traits
    like_keys = (traits["named_as_key"] * (traits["length"] > 1))[listed.columns, None] > 0
    adjacent = listed.total(joins) > 0
    may_join = listed.total(shares_key | (namesakes & like_keys)) > 0
    return JoinGraph(
        joins, shares_key, namesakes, adjacent, may_join, related, _distances(adjacent)
    )


def _distances(adjacent: Flags) -> Floats:
    distances = np.where(adjacent, 1, FAR).astype(np.float32)
    np.fill_diagonal(distances, 0)
    for via in np.flatnonzero(adjacent.sum(axis=1) > 1):
        np.minimum(distances, distances[:, via, None] + distances[via], out=distances)
    return distances
