"""The later rounds' features: each table and column in the light of the others' probabilities."""

import numpy as np

from marsql_grounding.ranker.arrays import Features, Flags, Floats, Ints, best_other, of_best, ranks
from marsql_grounding.ranker.features import BaseFeatures
from marsql_grounding.ranker.graph import FAR

LEADERS = 6
"""Paths are looked for between this many of the likeliest tables."""


def from_columns(base: BaseFeatures, columns: Floats) -> Features:
    """For tables, given a first guess at their columns."""
    listed = base.shortlist
    content = columns * ~base.graph.shares_key.any(axis=1)
    best, total = listed.most(columns), listed.total(columns)
    return base.tables | {
        "best_column": best,
        "best_column_lead": best - best_other(best),
        "columns": total,
        "columns_of_best": of_best(total),
        "best_content": listed.most(content),
        "content": listed.total(content),
    }


def among_tables(base: BaseFeatures, columns: Floats, tables: Floats) -> Features:
    """For tables, given a first guess at all of them."""
    graph, first = base.graph, tables.argmax()
    neighbours = np.sort(np.pad(graph.adjacent * tables, [(0, 0), (1, 0)]), axis=1)
    claims = base.table_claims
    left = claims * (1 - best_other(claims * tables[:, None]))
    family = graph.related @ tables + tables
    return from_columns(base, columns) | {
        "guess": tables,
        "guess_rank": ranks(tables),
        "guess_of_best": of_best(tables),
        "best_rival": best_other(tables),
        "rivals": tables.sum() - tables,
        "best_neighbour": neighbours[:, -1],
        "second_neighbour": neighbours[:, -2],
        "best_partner": _likeliest(graph.may_join, tables),
        "best_stranger": _likeliest(~graph.may_join & ~np.eye(len(tables), dtype=bool), tables),
        "family": family / tables.sum(),
        "family_of_best": of_best(family),
        "from_first": graph.distances[first],
        "between": _between(base, tables, np.zeros_like(graph.may_join)),
        "between_strangers": _between(base, tables, graph.may_join),
        "left_to_claim": left @ base.weights,
        "most_left_to_claim": (left * base.weights).max(axis=1, initial=0),
        "beyond_first": np.maximum(claims - claims[first], 0) @ base.weights,
    }


def within_tables(base: BaseFeatures, columns: Floats, tables: Floats) -> Features:
    """For columns, supposing that their table is used."""
    listed, graph = base.shortlist, base.graph
    own = listed.owners
    claims = base.column_claims
    left = claims * (1 - best_other(claims * columns[:, None]))
    partner = _likeliest(graph.joins, tables)
    ways = listed.total(graph.joins)[own]
    return base.columns | {
        "guess": columns,
        "guess_in_table": columns / listed.most(columns)[own],
        "others_in_table": listed.total(columns)[own] - columns,
        "next_door": _next_door(columns, own),
        "best_mate": _best_mate(base, columns),
        "table": tables[own],
        "other_tables": tables.sum() - tables[own],
        "best_other_table": best_other(tables)[own],
        "partner": partner,
        "partner_by_way": (graph.joins * tables / np.maximum(ways, 1)).max(axis=1),
        "partner_of_best": partner / np.maximum(listed.most(partner)[own], 1e-6),
        "best_partner_of_table": listed.most(partner)[own],
        "key_sharer": _likeliest(graph.shares_key, tables),
        "namesake": _likeliest(graph.namesakes, tables),
        "unjoined_namesake": _likeliest(graph.namesakes & ~graph.adjacent[own], tables),
        "leads_to": _leads_to(base, tables),
        "left_to_claim": left @ base.weights,
    }


def _likeliest(chosen: Flags, tables: Floats) -> Floats:
    return (chosen * tables).max(axis=1)  # type: ignore[no-any-return]


def _next_door(columns: Floats, owners: Ints) -> Floats:
    """The likelier of the columns on either side: a last name follows a first name."""
    together = owners[1:] == owners[:-1]
    after, before = np.append(columns[1:] * together, 0), np.append(0, columns[:-1] * together)
    return np.maximum(after, before)  # type: ignore[no-any-return]


def _best_mate(base: BaseFeatures, columns: Floats) -> Floats:
    """The likeliest column of the table that is no key. If there is none, one is still wanted."""
    content = columns * ~base.graph.shares_key.any(axis=1)
    return base.shortlist.most(content)[base.shortlist.owners]


def _between(base: BaseFeatures, tables: Floats, skipped: Flags) -> Floats:
    """How likely each table is to lie on the way between two that are used."""
    leaders = np.argsort(-tables)[:LEADERS]
    out = base.graph.distances[leaders]
    direct = out[:, leaders, None]
    on_way = (out[:, None] + out == direct) & (direct < FAR) & (out[:, None] > 0) & (out > 0)
    both = np.outer(tables[leaders], tables[leaders]) * ~skipped[np.ix_(leaders, leaders)]
    ways = np.maximum(on_way.sum(axis=2, keepdims=True) / np.maximum(direct - 1, 1), 1)
    return (on_way * both[:, :, None] / ways).max(axis=(0, 1))  # type: ignore[no-any-return]


def _leads_to(base: BaseFeatures, tables: Floats) -> Floats:
    """The likeliest table that each column is the first step towards."""
    leaders = np.argsort(-tables)[:LEADERS]
    away = base.graph.distances[:, leaders]
    closer = (away[None] < away[:, None]) * tables[leaders]
    steps = closer.max(axis=2)[base.shortlist.owners]
    return (base.graph.joins * steps).max(axis=1)  # type: ignore[no-any-return]
