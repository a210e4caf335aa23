"""Finding the foreign keys that a database does not declare: names propose, and values decide."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from marsql.learning.findings import FoundJoin, Place
from marsql.learning.key_names import (
    Likeness,
    likeness,
    names_a_key,
    says_nothing,
    stems,
    subject,
    table_stems,
)
from marsql.learning.profiles import KEPT_VALUES, ColumnProfile, TableProfile
from marsql.learning.reader import Reader
from marsql_core.contracts.schema import ForeignKey, Table

PROBED = 6
"""The most keys that one column's values are looked for in."""
MOSTLY, NEARLY_ALL = 0.6, 0.95
"""The share of its values that a key must hold: with the names' support, and without."""
SURE_ODDS = math.log(10)
BY_CHANCE = math.log(1e-4)


@dataclass(frozen=True)
class JoinFinder:
    reader: Reader
    profiles: Mapping[str, TableProfile]

    def profile(self, place: Place) -> ColumnProfile:
        return self.profiles[place.table].columns.get(place.column) or ColumnProfile()

    def is_primary(self, place: Place) -> bool:
        """Declared so, or else the table's first column and named as its key."""
        table = self.reader.tables[place.table]
        if table.primary_key:
            return table.primary_key == [place.column]
        may_be = self.profile(place).unique or not self.profiles[place.table].rows
        own = subject(place.column)
        is_own = not own or set(own) <= set(table_stems(place.table))
        named = (names_a_key(place.column) and is_own) or says_nothing(place.column)
        return may_be and named and table.columns[0].name == place.column

    @cached_property
    def keys(self) -> dict[Place, bool]:
        """The columns that others could refer to, and whether each is its table's primary key."""
        places = [Place(t.name, c.name) for t in self.reader.schema.tables for c in t.columns]
        return {
            place: self.is_primary(place)
            for place in places
            if self.is_primary(place)
            or (self.profile(place).unique and self.profile(place).kind in ("integer", "text"))
        }

    async def find(self, child: Place) -> FoundJoin | None:
        own = self.profile(child)
        if own.format or own.kind in ("date", "boolean", "json"):
            return None
        named = {
            key: how
            for key in self.keys
            if key != child
            and (how := likeness(child.column, key))
            and self._may_refer(child, key, how)
        }
        ranked = sorted(
            named, key=lambda key: (named[key], *self._standing(child, key)), reverse=True
        )
        for key in ranked[:PROBED]:
            if (share := await self.contained(child, key)) is None:
                if (self.keys[key] and named[key] > Likeness.PART) or names_a_key(child.column):
                    return FoundJoin(key, "by name alone: there are no values to compare")
            elif share >= MOSTLY:
                return FoundJoin(key, f"by name, and {share:.0%} of the values tried")
        # A name that points at one table is no reason to look in the others.
        is_spoken_for = Likeness.NAMED in named.values() or child in self.primaries
        return await self._by_values(child) if own.values and not is_spoken_for else None

    async def compound(self, table: Table) -> list[ForeignKey]:
        """The primary keys of several columns that a table has by name, and by its rows."""
        own, found = {column.name.casefold(): column.name for column in table.columns}, []
        for other in self.reader.schema.tables:
            columns = [own.get(name.casefold(), "") for name in other.primary_key]
            # Two tables with the same key stand side by side, and neither refers to the other.
            if columns[1:] and all(columns) and set(columns) != set(table.primary_key):
                key = ForeignKey(columns=columns, table=other.name, references=other.primary_key)
                found += [key] * await self._has_rows_of(key, table)
        return found

    async def _has_rows_of(self, key: ForeignKey, table: Table) -> bool:
        ours, theirs = (list(map(self.reader.quote, n)) for n in (key.columns, key.references))
        present = " AND ".join(f"{name} IS NOT NULL" for name in ours)
        sample = f"SELECT {', '.join(ours)} FROM {self.reader.source(table.name)} WHERE {present}"
        on = " AND ".join(f"c.{a} = p.{b}" for a, b in zip(ours, theirs, strict=True))
        counts = await self.reader.run(
            f"SELECT COUNT(*), COUNT(p.{theirs[0]}) FROM ({sample} LIMIT {KEPT_VALUES}) AS c "
            f"LEFT JOIN {self.reader.source(key.table)} AS p ON {on}"
        )
        return any(tried and held >= NEARLY_ALL * tried for tried, held in counts.rows)

    def _above(self, one: Table, other: Table) -> bool:
        """Of two tables that share a key, the longer is referred to, or else the first by name."""
        rows = self.profiles[one.name].rows - self.profiles[other.name].rows
        return rows > 0 or (rows == 0 and one.name < other.name)

    @cached_property
    def primaries(self) -> list[Place]:
        return [key for key, is_primary in self.keys.items() if is_primary]

    async def contained(self, child: Place, key: Place) -> float | None:
        """The share of the child's sampled values that the key has; None if either has none."""
        values, parent = self.profile(child).values, self.profile(key)
        if not values or not parent.values:
            return None
        tried = len(values)
        if parent.kind == "integer":
            whole = (re.fullmatch(r"(-?\d+)(\.0)?", str(value)) for value in values)
            values = [int(found[1]) for found in whole if found]
        if not values:
            return 0
        if self._density(key) == 1:
            return sum(parent.low <= value <= parent.high for value in values) / tried
        name = self.reader.quote(key.column)
        listed = ", ".join(
            self.reader.literal(v if parent.kind != "text" else str(v)) for v in values
        )
        source = self.reader.source(key.table)
        found = await self.reader.run(
            f"SELECT COUNT(DISTINCT {name}) FROM {source} WHERE {name} IN ({listed})"
        )
        return found.rows[0][0] / tried if found.rows else 0

    def _may_refer(self, child: Place, key: Place, how: Likeness) -> bool:
        if child.table == key.table:
            return self.keys[key] and how == Likeness.PART and names_a_key(child.column)
        if self.keys.get(child):  # it shares its key with a table of which it is a special case
            is_own = likeness(child.column, child) == Likeness.NAMED
            is_borrowed = not set(subject(child.column)) <= set(table_stems(child.table))
            is_below = self._above(self.reader.tables[key.table], self.reader.tables[child.table])
            shares = how == Likeness.SAME and is_borrowed and is_below
            return self.keys[key] and not is_own and (how == Likeness.NAMED or shares)
        if self.keys[key]:
            return True
        # Any column of a short table may happen to be unique.
        if self.profile(key).kind == "text":
            return how == Likeness.NAMED or (names_a_key(key.column) and how == Likeness.SAME)
        return how == Likeness.NAMED and names_a_key(key.column) and names_a_key(child.column)

    def _standing(self, child: Place, key: Place) -> tuple[bool, bool, bool, int, int]:
        """Of keys that are named alike, the likeliest is a table's own, in a related table."""
        is_own = set(subject(key.column)) <= set(table_stems(key.table))
        is_table = self.reader.tables[key.table].kind == "table"
        shared = len({*table_stems(key.table)} & {*table_stems(child.table), *stems(child.column)})
        return self.keys[key], is_table, is_own, shared, self.profiles[key.table].rows

    def _density(self, key: Place) -> float:
        """The chance that a number within its range is one of its values."""
        own, table = self.profile(key), self.profiles[key.table]
        if own.kind != "integer" or not (own.unique and table.whole):
            return 0
        return float(table.rows / (own.high - own.low + 1))

    async def _by_values(self, child: Place) -> FoundJoin | None:
        own = self.profile(child)
        count = min(own.distinct or len(own.values), 1000)
        if own.kind not in ("integer", "text") or count < 2:
            return None
        ends_as_key = stems(child.column)[-1:] in [("id",), ("by",), ("key",)]
        hinted = says_nothing(child.column) or (ends_as_key and bool(subject(child.column)))
        odds = {
            key: -count * math.log(self.profiles[key.table].rows)
            for key in self.primaries
            if self.profile(key).kind == own.kind
            and not (own.unique and key.table == child.table)
            and self._is_telling(own, key, count, hinted)
        }
        found = []
        for key in sorted(odds, key=odds.__getitem__, reverse=True)[:PROBED]:
            if (await self.contained(child, key) or 0) >= NEARLY_ALL:
                found.append(key)
        if not found or (found[1:] and odds[found[0]] - odds[found[1]] < SURE_ODDS):
            return None
        return FoundJoin(found[0], "by its values alone")

    def _is_telling(self, own: ColumnProfile, key: Place, count: int, hinted: bool) -> bool:
        """Whether it would mean anything if the key held all of a column's values."""
        parent = self.profile(key)
        if own.kind == "text":
            is_small = self.profiles[key.table].rows == parent.distinct == len(parent.values)
            may_hold = not is_small or not set(own.values).isdisjoint(parent.values)
            return may_hold and (hinted or not all(value.isdigit() for value in own.values))
        if not (parent.low <= own.low <= own.high <= parent.high and self._density(key)):
            return False
        span, own_span = parent.high - parent.low + 1, own.high - own.low + 1
        # Ids may have gaps or start high, but a run of small numbers says nothing of either.
        is_run = own_span < 2 * count and own.low <= span
        chance = self.profiles[key.table].rows / max(span, parent.high)
        if not is_run and count * math.log(chance) < BY_CHANCE:
            return True
        # Small numbers are in every table's ids. Those that refer to a table reach all over it.
        reach = own_span / span
        return hinted and (reach > 0.9 or (count > 3 and count * math.log(reach) > BY_CHANCE / 2))
