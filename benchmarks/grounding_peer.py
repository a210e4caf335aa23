"""The ranker's peer: BM25 over names, with the ranker's own splitting and stemming."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable

from marsql_core.contracts.schema import Schema
from marsql_core.sql.words import stem, words

K1, B = 1.2, 0.75
Kept = dict[str, list[str]]


def terms(text: str) -> list[str]:
    return [stem(word) for word in words(text)]


def bm25(documents: list[str]) -> Callable[[str], list[int]]:
    """A search that gives every document's number, best first."""
    counted = [Counter(terms(document)) for document in documents]
    usual = sum(counts.total() for counts in counted) / len(counted)
    postings = defaultdict(list)
    for number, counts in enumerate(counted):
        damping = K1 * (1 - B + B * counts.total() / usual)
        for term, count in counts.items():
            postings[term].append((number, count * (K1 + 1) / (count + damping)))

    def search(text: str) -> list[int]:
        scores = [0.0] * len(documents)
        for term in postings.keys() & terms(text):
            holders = len(postings[term])
            rarity = math.log(1 + (len(documents) - holders + 0.5) / (holders + 0.5))
            for number, weight in postings[term]:
                scores[number] += rarity * weight
        return sorted(range(len(documents)), key=lambda number: -scores[number])

    return search


def best_columns(schema: Schema, most: int) -> Callable[[str], Kept]:
    """Columns by score, with the declared keys among their tables, until there are `most`."""
    places = [(table, column) for table in schema.tables for column in table.columns]
    search = bm25([f"{t.name} {c.name} {c.description or ''}" for t, c in places])

    def keep(text: str) -> Kept:
        kept: dict[str, set[str]] = defaultdict(set)
        for number in search(text):
            if sum(map(len, kept.values())) >= most:
                break
            table, column = places[number]
            kept[table.name].add(column.name)
            for one in schema.tables:
                for key in one.foreign_keys:
                    if one.name in kept and key.table in kept:
                        kept[one.name].update(key.columns)
                        kept[key.table].update(key.references)
        return {name: sorted(columns) for name, columns in kept.items()}

    return keep


def best_tables(schema: Schema, costs: list[int], budget: int) -> Callable[[str], Kept]:
    """Whole tables by score, until the next would go over the budget."""
    columns = schema.column_names()
    search = bm25([" ".join([name, *names]) for name, names in columns.items()])

    def keep(text: str) -> Kept:
        kept, left = {}, budget
        for number in search(text):
            if (left := left - costs[number]) < 0:
                break
            name = schema.tables[number].name
            kept[name] = columns[name]
        return kept

    return keep
