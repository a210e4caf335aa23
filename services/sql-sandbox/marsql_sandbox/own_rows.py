"""What one user may be shown of the values in tables under row rules.

All users share a schema and a value index. The schema has nothing from such a table's rows, and
the index only suggests: a query under the user's rules supplies or confirms each value.
"""

import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from typing import TypeVar

from marsql_core.contracts.results import Result
from marsql_core.contracts.schema import Column, Schema, Table
from marsql_core.sql.dialects import DIALECTS
from marsql_sandbox.hints.tables import written
from marsql_sandbox.worker.catalogue import EXAMPLE_CHARACTERS, EXAMPLES, SAMPLED_ROWS
from marsql_sandbox.worker.documents import json_keys
from marsql_sandbox.worker.index.search import ValueMatch

Found = TypeVar("Found", ValueMatch, tuple[str, str, str])

MOST_QUERIES = 50
"""For one lookup: one for each table that is sampled, or each column that has a match."""
MOST_ROWS = 1_000
_BINARY = re.compile(r"blob|bytea|binary", re.IGNORECASE)


def without_row_facts(schema: Schema) -> Schema:
    """Nothing that was read from the rows of a table with a rule, since that was anyone's rows."""
    blank = {"examples": [], "json_keys": [], "has_nulls": False}
    tables = [
        t.replace(columns=[column.replace(**blank) for column in t.columns]) if t.filtered else t
        for t in schema.tables
    ]
    return schema.replace(tables=tables)


@dataclass(frozen=True)
class OwnRows:
    schema: Schema
    run: Callable[[list[str]], Awaitable[list[Result]]]
    """Gives each query a moment and `MOST_ROWS` rows, under the user's rules."""

    async def sampled(self, names: Collection[str]) -> Schema:
        """A view is left out: its first row may cost a scan of all that it reads."""
        stored = (t for t in self.schema.tables if t.filtered and t.kind == "table")
        tables = [table for table in stored if table.name in names][:MOST_QUERIES]
        results = await self.run(list(map(self._sample, tables)))
        tables = [_with_examples(*pair) for pair in zip(tables, results, strict=True)]
        return self.schema.without_knowledge().replace(tables=tables)

    async def confirmed(self, found: Sequence[Found]) -> list[Found]:
        """Of values that the index found, those that the user's own rows hold."""
        filtered = {table.name: table for table in self.schema.tables if table.filtered}
        doubted: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        for each in found:
            if each[0] in filtered:
                doubted[each[0], each[1]].add(each[2])
        places = list(doubted)[:MOST_QUERIES]
        results = await self.run([self._lookup(filtered[t], c, doubted[t, c]) for t, c in places])
        own = {
            (table, column, str(row[0]))
            for (table, column), result in zip(places, results, strict=True)
            for row in result.rows
        }
        return [each for each in found if each[0] not in filtered or each[:3] in own]

    def _sample(self, table: Table) -> str:
        columns = (
            "NULL" if _BINARY.search(column.type) else self._quote(column.name)
            for column in table.columns
        )
        return f"SELECT {', '.join(columns)} FROM {self._name(table)} LIMIT {SAMPLED_ROWS}"

    def _lookup(self, table: Table, column: str, values: set[str]) -> str:
        name = self._quote(column)
        listed = ", ".join(map(DIALECTS[self.schema.dialect].string, sorted(values)))
        return f"SELECT DISTINCT {name} FROM {self._name(table)} WHERE {name} IN ({listed})"

    def _name(self, table: Table) -> str:
        return written(table, self.schema.dialect, always=True)

    def _quote(self, name: str) -> str:
        return DIALECTS[self.schema.dialect].quote(name, always=True)


def _with_examples(table: Table, sample: Result) -> Table:
    def seen(place: int, column: Column) -> Column:
        if _BINARY.search(column.type) or sample.columns[place].type == "bytes":
            return column
        values = [row[place] for row in sample.rows]
        short = {str(v): v for v in values if v is not None and len(str(v)) <= EXAMPLE_CHARACTERS}
        return column.replace(
            examples=[value for text, value in short.items() if text][:EXAMPLES],
            has_nulls=None in values,
            json_keys=json_keys(values),
        )

    columns = [seen(*each) for each in enumerate(table.columns)] if sample.ok else table.columns
    return table.replace(columns=columns)
