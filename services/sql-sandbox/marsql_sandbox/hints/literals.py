"""The hint on a text that matches nothing.

The index only suggests. It may be old or partial, so a query confirms all that a hint says.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property

from marsql_core.contracts.data import Notice
from marsql_core.contracts.results import Result
from marsql_core.contracts.schema import Schema, Table
from marsql_core.prompting.schema_text import quote
from marsql_core.sql.dialects import DIALECTS
from marsql_sandbox.hints.tables import written
from marsql_sandbox.values.index import ValueIndex
from marsql_sandbox.worker.hints.data import Filter
from marsql_sandbox.worker.index.search import alternatives

INDEX_WAIT_S = 2.0
ALTERNATIVES_CHECKED = 3
MOST_LABELS = 12


@dataclass(frozen=True)
class Literals:
    schema: Schema
    index: ValueIndex
    run: Callable[[str], Awaitable[Result]]
    """Under the access rules."""

    async def hint(self, failed: Filter) -> Notice | None:
        if await self._any_row(failed.table, failed.condition) is not False:
            return None
        absent = f"No row of {self._name(failed.table)} has {failed.condition}"
        text = failed.text.replace("%", " ").strip() if failed.is_pattern else failed.text
        place = failed.table, failed.column
        found, _ = await self.index.ask(
            alternatives, text, *place, ALTERNATIVES_CHECKED, patience_s=INDEX_WAIT_S
        )
        for table, column, value in found:
            stored = f"{quote(column, self.schema.dialect)} = {self._literal(value)}"
            if not await self._any_row(table, stored):
                continue
            if (table, column) == place:
                return Notice(code="similar_value", message=f"{absent}; some have {stored}.")
            whose = "some" if table == failed.table else f"rows of {self._name(table)}"
            return Notice(code="value_elsewhere", message=f"{absent}; {whose} have {stored}.")
        return Notice(code="no_such_value", message=f"{absent}{self._examples(*place)}.")

    async def _any_row(self, table: str, condition: str) -> bool | None:
        """None if that cannot be had in a moment."""
        name = written(self._tables[table], self.schema.dialect, always=True)
        result = await self.run(f"SELECT 1 FROM {name} WHERE {condition} LIMIT 1")
        return not result.empty if result.ok else None

    def _examples(self, table: str, column: str) -> str:
        [known] = (each for each in self._tables[table].columns if each.name == column)
        if 0 < len(known.labels) <= MOST_LABELS:
            return f"; it can hold {', '.join(map(self._literal, known.labels))}"
        shown = [self._literal(e) if isinstance(e, str) else str(e) for e in known.examples]
        return f"; values there look like {', '.join(shown)}" if shown else ""

    def _name(self, table: str) -> str:
        return written(self._tables[table], self.schema.dialect)

    def _literal(self, text: str) -> str:
        return DIALECTS[self.schema.dialect].string(text)

    @cached_property
    def _tables(self) -> dict[str, Table]:
        return {table.name: table for table in self.schema.tables}
