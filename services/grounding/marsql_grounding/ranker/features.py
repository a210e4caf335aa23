"""The first round's features: what the words and the values say about each table and column."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from marsql_grounding.ranker.arrays import Features, Floats, best_other, of_best, ranks
from marsql_grounding.ranker.graph import JoinGraph, graph_of
from marsql_grounding.ranker.names import match_names, prefixed
from marsql_grounding.ranker.question import ParsedQuestion
from marsql_grounding.ranker.shortlist import Shortlist, shortlist

_IDENTIFIER = re.compile(r"\w+")
_YEAR = re.compile(r"\b(?:1[89]|20)\d\d\b")


@dataclass(frozen=True)
class BaseFeatures:
    shortlist: Shortlist
    graph: JoinGraph
    tables: Features
    columns: Features
    weights: Floats
    """Of the words that some name accounts for, and then of the values mentioned."""
    table_claims: Floats
    """How well each table, by its name or a column, accounts for each of those."""
    column_claims: Floats
    overall: Features
    """What says whether the question is about this database."""


def base_features(parsed: ParsedQuestion) -> BaseFeatures:
    index, listed = parsed.index, shortlist(parsed)
    graph = graph_of(index, listed)
    tables = match_names(parsed, index.table_labels[listed.tables])
    columns = match_names(parsed, index.column_labels[listed.columns])
    stored, value_weights, value_features = _values(parsed, listed)

    weights = np.concatenate([parsed.weights, value_weights])
    column_claims = np.hstack([columns.claims, stored])
    name_claims = np.hstack([tables.claims, np.zeros((len(listed.tables), stored.shape[1]))])
    traits = {name: values[listed.columns] for name, values in index.traits.items()}
    # `orders.customer_id` accounts for "customer" less well than `customers` does.
    as_content = np.where(traits["refers"] > 0, 0.5, 0.9)[:, None]
    table_claims = np.maximum(name_claims, listed.most(column_claims * as_content))
    whole = _question(parsed)

    by_table: Features = {
        **prefixed("table", tables.features),
        **_contest("name", name_claims, weights),
        **_contest("table", table_claims, weights),
        "table_first_said": _first_said(tables.claims * parsed.asked),
        "own_score": of_best(listed.own_score),
        "near_score": of_best(listed.near_score),
        "family_score": of_best(listed.family_score),
        "width": index.widths[listed.tables],
        "degree": graph.adjacent.sum(axis=1),
        "share_of_keys": listed.total(traits["refers"] > 0) / index.widths[listed.tables],
        "table_value": listed.most(value_features["value_score"]),
    }
    spelt = [index.columns[number].name for number in listed.columns]
    by_column: Features = {
        **traits,
        **columns.features,
        **value_features,
        **_contest("column", column_claims, weights),
        "verbatim": _verbatim(spelt, f"{parsed.question} {parsed.evidence}"),
        "verbatim_in_evidence": _verbatim(spelt, parsed.evidence),
        "namesakes": graph.namesakes.sum(axis=1),
        "first_said": _first_said(columns.claims * parsed.asked),
        "beside_table": _beside(columns.claims, tables.claims[listed.owners]),
        "beside_rival": _beside(columns.claims, best_other(tables.claims)[listed.owners]),
        "best_in_table": (
            column_claims * (column_claims >= listed.most(column_claims)[listed.owners]) @ weights
        ),
        "beyond_tables": np.maximum(column_claims - name_claims.max(axis=0), 0) @ weights,
        **{name: np.asarray(by_table[name])[listed.owners] for name in _SHOWN_TO_COLUMNS},
    }
    claimed = table_claims.max(axis=0)
    unclaimed = (1 - claimed[: len(parsed.stems)]) * parsed.weights
    whole |= {
        "unclaimed": float(unclaimed.sum()),
        "unclaimed_literals": float(unclaimed @ parsed.literal),
        "values": len(value_weights),
    }
    # Nothing about size: a short question or a wide schema must not vouch for itself.
    overall: Features = {
        **{name: whole[name] for name in ("unclaimed", "unclaimed_literals", "values")},
        "family_share": float(listed.family_score.max() / max(parsed.weights.sum(), 1e-6)),
        "near_share": float(listed.near_score.max() / max(parsed.weights.sum(), 1e-6)),
        "claimed": float(claimed @ weights),
        "claimed_share": float(claimed @ weights / max(weights.sum(), 1e-6)),
        "claimed_by_names": float(name_claims.max(axis=0) @ weights),
        "best_claim": float((claimed * weights).max()),
        "worst_gap": float((unclaimed * ~parsed.literal).max()),
        "claimed_by_one": float((table_claims @ weights).max()),
        **{f"table_{name}": float(values.max()) for name, values in tables.features.items()},
        **{f"column_{name}": float(values.max()) for name, values in columns.features.items()},
        **{name: float(values.max()) for name, values in value_features.items()},
    }
    said = claimed > 0
    return BaseFeatures(
        listed,
        graph,
        by_table | whole,
        by_column | whole,
        weights[said],
        table_claims[:, said].astype(np.float32),
        column_claims[:, said],
        overall,
    )


_SHOWN_TO_COLUMNS = (
    *("table_covered", "table_in_question", "table_first_said", "name_won", "table_lead"),
    *("table_rank", "own_score", "family_score", "width", "table_value"),
)


def _question(parsed: ParsedQuestion) -> Features:
    return {
        "schema_tables": len(parsed.index.widths),
        "question_words": int(parsed.asked.sum()),
        "evidence_words": int((~parsed.asked).sum()),
        "literals": int((parsed.literal & parsed.asked).sum()),
        "says_a_year": bool(_YEAR.search(parsed.question)),
    }


def _contest(prefix: str, claims: Floats, weights: Floats) -> Features:
    """How each fares against the others that account for the same words."""
    rivals = best_other(claims)
    wins = claims * (claims >= rivals)
    total = claims @ weights
    return {
        f"{prefix}_total": total,
        f"{prefix}_rank": ranks(total),
        f"{prefix}_of_best": of_best(total),
        f"{prefix}_won": wins @ weights,
        f"{prefix}_shared": wins / np.maximum((wins > 0).sum(axis=0), 1) @ weights,
        f"{prefix}_lead": np.maximum(claims - rivals, 0) @ weights,
        f"{prefix}_closest": np.where(claims > 0, claims - rivals, -1).max(axis=1),
    }


def _values(parsed: ParsedQuestion, listed: Shortlist) -> tuple[Floats, Floats, dict[str, Floats]]:
    """Each column's claim to each mention of a value, the mentions' weights, and features."""
    index = parsed.index
    holders = Counter(value.mention for value in parsed.values)
    places = {mention: place for place, mention in enumerate(holders)}
    claims = np.zeros((len(listed.columns), len(holders)), np.float32)
    for value in parsed.values:
        rows = listed.columns == index.column_numbers[value.table, value.column]
        claims[rows, places[value.mention]] = np.maximum(
            claims[rows, places[value.mention]], value.score
        )
    stems = [index.lexicon.stems(mention) for mention in holders]
    literals = {stem for stem, is_so in zip(parsed.stems, parsed.literal, strict=True) if is_so}
    rarity = np.array([max((1 - index.lexicon.of(s).spread for s in m), default=0) for m in stems])

    def best(by_mention: object) -> Floats:
        return (claims * np.asarray(by_mention, np.float32)).max(axis=1, initial=0)  # type: ignore[no-any-return]

    features = {
        "value_score": best(1),
        "value_rarity": best(rarity),
        "value_length": best([len(mention) for mention in holders]),
        "value_alone": best([1 / count for count in holders.values()]),
        "value_literal": best([bool(literals.intersection(m)) for m in stems]),
        "value_no_name": best([not all(s in index.stems for s in m) for m in stems]),
    }
    return claims, rarity, features


def _verbatim(names: list[str], text: str) -> Floats:
    """The length of each name that the text has letter for letter."""
    identifiers = set(_IDENTIFIER.findall(text))
    said = [name in (identifiers if name.isidentifier() else text) for name in names]
    return np.array([len(name) for name in names], np.float32) * said


def _first_said(claims: Floats) -> Floats:
    """Where each is best named. What a question names first, it tends to ask for."""
    return np.where(claims.any(axis=1), claims.argmax(axis=1), -1.0)


def _beside(claims: Floats, others: Floats) -> Floats:
    """How closely each column is named to a table, as in "the name of the singer"."""
    near = np.zeros_like(claims)
    for step, closeness in enumerate((1, 0.9, 0.8, 0.5, 0.3), start=1):
        near[:, step:] = np.maximum(near[:, step:], closeness * others[:, :-step])
        near[:, :-step] = np.maximum(near[:, :-step], closeness * others[:, step:])
    return (claims * near).max(axis=1)  # type: ignore[no-any-return]
