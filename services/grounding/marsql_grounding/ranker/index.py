"""A schema as arrays: all that can be worked out before a question is asked."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from marsql_core.contracts.schema import ForeignKey, Schema
from marsql_grounding.keys import KEY_WORDS, family_and_name, infer_keys
from marsql_grounding.ranker.arrays import Floats, Ints, padded
from marsql_grounding.ranker.lexicon import Lexicon
from marsql_grounding.ranker.spelling import likeness

_TYPES = [re.compile(kind, re.I) for kind in ("date|time", "char|text", "int", "real|num|dec|flo")]
_CLAUSE_END = re.compile(r"[.;:,(\n]")


@dataclass(frozen=True)
class StemmedTexts:
    """A text for each table or each column."""

    stems: Ints
    """A row of stem numbers for each, filled up with zeros."""
    phrases: Ints
    """The number of each text as a whole, however it is spaced."""

    def __getitem__(self, rows: Ints) -> "StemmedTexts":
        return StemmedTexts(self.stems[rows], self.phrases[rows])


@dataclass(frozen=True)
class Labels:
    """What tables or columns are called."""

    name: StemmedTexts
    title: StemmedTexts
    """A description's first clause, which often spells out a cryptic name."""
    description: StemmedTexts

    def __getitem__(self, rows: Ints) -> "Labels":
        return Labels(self.name[rows], self.title[rows], self.description[rows])


class SchemaIndex:
    """Tables and columns are numbered in the schema's order."""

    def __init__(self, schema: Schema, lexicon: Lexicon) -> None:
        self.schema, self.lexicon = schema, lexicon
        self.stems: dict[str, int] = {"": 0}
        self.phrases: dict[str, int] = {"": 0}
        self.inferred = infer_keys(schema, lexicon.stems)
        self.joinable = schema.with_keys(self.inferred)
        self.alike = lru_cache(maxsize=4096)(self._alike)

        tables = schema.tables
        self.columns = [column for table in tables for column in table.columns]
        places = [(table.name, column.name) for table in tables for column in table.columns]
        self.column_numbers = {place: number for number, place in enumerate(places)}
        self.table_numbers = {table.name: number for number, table in enumerate(tables)}
        self.widths: Ints = np.array([len(table.columns) for table in tables], int)
        self.owners: Ints = np.repeat(np.arange(len(tables)), self.widths)
        self.spellings = _numbered(column.name.casefold() for column in self.columns)

        families = [family_and_name(table)[0] for table in tables]
        self.family_names = self._texts(families, 6)
        self.table_labels = self._labels([(family_and_name(t)[1], t.description) for t in tables])
        self.column_labels = self._labels([(c.name, c.description) for c in self.columns])

        declared = self._links((table.name, table.foreign_keys) for table in tables)
        self.links: Ints = np.concatenate([declared, self._links(self.inferred.items())])
        """Pairs of columns that join: the one that refers, and the one referred to."""
        self.key_groups = _components(len(places), self.links)
        joined = _components(len(tables), self.owners[self.links])
        self.families = _numbered(name or int(n) for name, n in zip(families, joined, strict=True))
        """Tables that belong together: by their prefix, or else by their joins."""

        self.mentions = self._mentions()
        """Each pair of a table and a stem in one of its columns' labels."""
        named = np.bincount(self.table_labels.name.stems.ravel(), minlength=len(self.stems))
        tables_with = np.bincount(self.mentions[:, 1], minlength=len(self.stems)) + named
        self.rarity: Floats = np.log1p(len(tables) / np.maximum(tables_with, 1))
        habits = [lexicon.of(stem) for stem in self.stems]
        self.spread: Floats = np.array([habit.spread for habit in habits])
        self.unsaid: Floats = np.array([0] + [habit.unsaid for habit in habits[1:]])
        self.traits = self._traits(declared)

    def _alike(self, said: str) -> dict[int, float]:
        """The schema's stems that a question's stem may stand for."""
        return {
            number: surely
            for name, number in self.stems.items()
            if (name[:1] == said[:1] or name in said or said in name)
            and (surely := 1 if name == said else likeness(said, name))
        }

    def _labels(self, described: Sequence[tuple[str, str | None]]) -> Labels:
        descriptions = [description or "" for _, description in described]
        return Labels(
            self._texts([name for name, _ in described], 8),
            self._texts([_CLAUSE_END.split(text, maxsplit=1)[0] for text in descriptions], 8),
            self._texts(descriptions, 32),
        )

    def _texts(self, texts: Sequence[str], most: int) -> StemmedTexts:
        distinct = [self.lexicon.stems(text) for text in dict.fromkeys(texts)]
        stems = [
            [self.stems.setdefault(stem, len(self.stems)) for stem in dict.fromkeys(text)]
            for text in distinct
        ]
        phrases = [self.phrases.setdefault("".join(text), len(self.phrases)) for text in distinct]
        return StemmedTexts(padded(stems, most), np.array(phrases, int))[_numbered(texts)]

    def _links(self, keys: Iterable[tuple[str, list[ForeignKey]]]) -> Ints:
        pairs = [
            (self.column_numbers[table, column], self.column_numbers[key.table, reference])
            for table, own in keys
            for key in own
            for column, reference in zip(key.columns, key.references, strict=True)
        ]
        return np.array(pairs, int).reshape(-1, 2)

    def _mentions(self) -> Ints:
        stems = np.hstack([self.column_labels.name.stems, self.column_labels.description.stems])
        pairs = np.unique((self.owners[:, None] * len(self.stems) + stems)[stems > 0])
        return np.stack(np.divmod(pairs, len(self.stems)), axis=1)

    def _traits(self, declared: Ints) -> dict[str, Floats]:
        """What each column is, whatever the question."""
        tables, count = self.schema.tables, len(self.columns)
        names = self.column_labels.name.stems
        table_names = self.table_labels.name.stems[self.owners]
        present = names > 0
        lengths = np.maximum(present.sum(axis=1), 1)
        repeats = (names[:, :, None] == table_names[:, None, :]).any(axis=2) & present
        key_stems = [self.stems[word] for word in KEY_WORDS if word in self.stems]
        kind = cache(lambda text: next((n for n, t in enumerate(_TYPES) if t.search(text)), 4))
        traits = {
            "type": [kind(column.type) for column in self.columns],
            "place": [place for table in tables for place in range(len(table.columns))],
            "primary": [
                1 / len(table.primary_key) if column.name in table.primary_key else 0
                for table in tables
                for column in table.columns
            ],
            "refers": np.bincount(self.links[:, 0], minlength=count),
            "referred_to": np.bincount(self.links[:, 1], minlength=count),
            "declared": np.bincount(declared.ravel(), minlength=count) > 0,
            "named_as_key": np.isin(names, key_stems).any(axis=1),
            "length": lengths,
            "repeats_table": repeats.sum(axis=1) / lengths,
            "unsaid_most": self.unsaid[names].max(axis=1),
            "unsaid_mean": self.unsaid[names].sum(axis=1) / lengths,
            "spread_least": np.where(present, self.spread[names], 1).min(axis=1),
        }
        return {name: np.array(values, np.float32) for name, values in traits.items()}


def _numbered(items: Iterable[Hashable]) -> Ints:
    """A number for each item, the same for equal ones."""
    numbers: dict[Hashable, int] = defaultdict(lambda: len(numbers))
    return np.array([numbers[item] for item in items], int)


def _components(count: int, pairs: Ints) -> Ints:
    """A number for each node of a graph, the same for connected ones."""
    parents = list(range(count))

    def root(node: int) -> int:
        while parents[node] != node:
            parents[node] = parents[parents[node]]
            node = parents[node]
        return node

    for one, other in pairs.tolist():
        parents[root(one)] = root(other)
    return np.array([root(node) for node in range(count)], int)
