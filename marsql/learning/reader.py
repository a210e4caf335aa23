"""Bounded reads of one database, through the sandbox."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import LimitExceeded
from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_core.contracts.schema import Column, Schema, Table
from marsql_core.prompting.schema_text import literal, quote
from marsql_core.settings.sections import Limits
from marsql_core.sql.dialects import DIALECTS
from marsql_core.sql.tree import Names
from marsql_sandbox.secrecy import setting_names

QUERY_S = 20.0


@dataclass(frozen=True)
class Reader:
    sandbox: Sandbox
    schema: Schema
    limits: Limits
    shows_values: bool
    """The settings let stored values be shown."""

    @cached_property
    def names(self) -> Names:
        return Names(self.schema.column_names())

    @cached_property
    def tables(self) -> dict[str, Table]:
        return {table.name: table for table in self.schema.tables}

    @property
    def is_billed(self) -> bool:
        return DIALECTS[self.schema.dialect].bills_for_scans

    def may_show(self, table: Table, column: Column) -> bool:
        """As for the schema's own examples: a view or a table of settings may hold any secret."""
        doubtful = setting_names(table, column) or (table.kind == "view" and self._has_secrets)
        return self.shows_values and (column.not_secret or not doubtful)

    @cached_property
    def _has_secrets(self) -> bool:
        return any(column.secret for table in self.schema.tables for column in table.columns)

    async def run(self, sql: str, most: int = 1, seconds: float = QUERY_S) -> Result:
        query = SandboxQuery(
            database=self.schema.database,
            sql=sql,
            mode="preview",
            max_rows=min(most, self.limits.max_rows),
            timeout_s=min(seconds, self.limits.query_timeout_s, self.limits.max_query_timeout_s),
        )
        try:
            return await self.sandbox.execute(query)
        except LimitExceeded as error:
            return Result(status="too_large", error=Notice(code=error.code, message=str(error)))

    def quote(self, name: str) -> str:
        return quote(name, self.schema.dialect)

    def source(self, table: str) -> str:
        """A table as FROM names it."""
        return ".".join(map(self.quote, self.tables[table].path))

    def qualified(self, table: str, column: str) -> str:
        return f"{self.quote(self.tables[table].path[-1])}.{self.quote(column)}"

    def literal(self, value: Any) -> str:
        return literal(value, self.schema.dialect)
