"""What has been found out about a database, from any source."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from marsql_core.contracts.schema import ForeignKey, KnownQuery


class Place(NamedTuple):
    table: str
    column: str = ""
    """Empty for the table itself."""

    def __str__(self) -> str:
        return ".".join(filter(None, self))


class FoundJoin(NamedTuple):
    parent: Place
    basis: str
    """Why it is believed, for the person who reviews it."""


@dataclass
class Findings:
    """The first source to say something about a place or a term is the one that counts."""

    descriptions: dict[Place, str] = field(default_factory=dict)
    drafts: dict[Place, str] = field(default_factory=dict)
    labels: dict[Place, list[str]] = field(default_factory=dict)
    joins: dict[Place, FoundJoin] = field(default_factory=dict)
    """By the column that refers."""
    compound_joins: dict[str, list[ForeignKey]] = field(default_factory=dict)
    """By the table that refers."""
    terms: dict[str, str] = field(default_factory=dict)
    usual_filters: dict[str, list[str]] = field(default_factory=dict)
    """For a table, the conditions that nearly all of its queries have."""
    frequent_filters: dict[Place, list[str]] = field(default_factory=dict)
    examples: list[KnownQuery] = field(default_factory=list)
    skipped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """What was left out, by the reason."""

    def foreign_keys(self) -> dict[str, list[ForeignKey]]:
        keys = defaultdict(list, {name: list(own) for name, own in self.compound_joins.items()})
        for child, ((table, column), _) in self.joins.items():
            key = ForeignKey(columns=[child.column], table=table, references=[column])
            keys[child.table].append(key)
        return keys
