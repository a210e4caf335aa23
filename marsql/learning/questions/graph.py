"""What there is to ask about: each table's columns by their use, and the joins between tables."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from random import Random
from typing import Literal, NamedTuple

from marsql.learning.findings import Place
from marsql.learning.key_names import names_a_key
from marsql.learning.profiles import ColumnProfile, TableProfile
from marsql_core.contracts.schema import Schema, Table
from marsql_core.knowledge import nouns
from marsql_core.sql.words import words

Use = Literal["id", "name", "text", "measure", "year", "date"]
_NAMES = re.compile(r"\b(?:name|title|label)$")


@dataclass(frozen=True)
class Attribute:
    place: Place
    use: Use
    profile: ColumnProfile
    refers: bool
    """It is a foreign key, and so is named for another table."""
    identifies: bool
    """Nearly every row has a value of its own."""

    @property
    def noun(self) -> str:
        return nouns.spoken(self.place.column)

    @property
    def short_noun(self) -> str:
        return self.noun if self.refers else nouns.within(*self.place)

    @property
    def owner(self) -> str:
        return nouns.singular(self.place.table)


class Hop(NamedTuple):
    """A join, as it is walked."""

    table: str
    on: list[tuple[Place, Place]]
    to_many: bool


class SchemaGraph:
    def __init__(self, schema: Schema, profiles: Mapping[str, TableProfile]) -> None:
        tables = [table for table in schema.tables if profiles[table.name].rows]
        self.attributes = {table.name: _attributes(table, profiles[table.name]) for table in tables}
        self.keys = {table.name: table.primary_key for table in tables}
        self.rows = {table.name: profiles[table.name].rows for table in tables}
        self._steps: dict[str, list[Hop]] = defaultdict(list)
        for table in tables:
            for key in table.foreign_keys:
                if key.table in self.attributes:
                    pairs = zip(key.columns, key.references, strict=True)
                    on = [(Place(table.name, a), Place(key.table, b)) for a, b in pairs]
                    self._steps[table.name].append(Hop(key.table, on, to_many=False))
                    self._steps[key.table].append(Hop(table.name, on, to_many=True))

    def subject(self, chance: Random) -> str:
        """People seldom ask about a table that only links others."""
        tables = list(self.attributes)
        weights = [4 if any(a.use != "id" for a in self.attributes[t]) else 1 for t in tables]
        return chance.choices(tables, weights)[0]

    def walk(self, start: str, most: int, chance: Random) -> list[Hop]:
        """Never down from a table that it went up to: that pairs rows which only share a parent."""
        steps: list[Hop] = []
        here, passed = start, {start}
        for _ in range(most):
            may_go_down = not steps or steps[-1].to_many
            names = {table.rpartition(".")[2] for table in passed}
            ways = [
                step
                for step in self._steps[here]
                if step.table.rpartition(".")[2] not in names and (may_go_down or not step.to_many)
            ]
            if not ways:
                break
            steps.append(chance.choice(ways))
            # A question does not say which way it goes, so no table is reached by a detour.
            passed |= {step.table for step in self._steps[here]}
            here = steps[-1].table
        return steps


def _attributes(table: Table, profile: TableProfile) -> list[Attribute]:
    foreign = {name for key in table.foreign_keys for name in key.columns}
    found = []
    for name, column in profile.columns.items():
        is_key = name in foreign or name in table.primary_key
        if column.values and (use := _use(table.name, name, column, is_key)):
            is_rare = column.unique or (column.distinct or 0) > 0.9 * profile.rows
            identifies = is_rare and use in ("id", "name", "text") and name not in foreign
            found.append(
                Attribute(Place(table.name, name), use, column, name in foreign, identifies)
            )
    texts = [each for each in found if each.use in ("text", "name")]
    if len(texts) == 1 and texts[0].identifies:
        found[found.index(texts[0])] = replace(texts[0], use="name")
    return found


def _use(table: str, name: str, column: ColumnProfile, is_key: bool) -> Use | None:
    if column.kind == "date" or column.format.startswith("YYYY-MM-DD"):
        return "date"
    if column.format or column.kind == "boolean":
        return None
    if column.kind == "text":
        return "name" if _NAMES.fullmatch(nouns.within(table, name)) else "id" if is_key else "text"
    if "year" in words(name) and column.kind == "integer" and 1000 < column.high < 2200:
        return "year"
    return "id" if is_key or names_a_key(name) else "measure"
