"""The sandbox as a plain object: the only code that touches a user's database."""

import asyncio
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from marsql_core.errors import UnknownDatabase
from marsql_core.results import Result, SandboxQuery
from marsql_core.schema import Database, Schema
from marsql_core.settings import DatabaseSettings, Limits
from marsql_sandbox.database import RegisteredDatabase
from marsql_sandbox.pool import Pool
from marsql_sandbox.worker.wire import Order

NAMES_SUGGESTED = 10


class LocalSandbox:
    """Describes databases and runs queries on them, read-only, in processes that can be killed."""

    def __init__(self, databases: Mapping[str, DatabaseSettings], limits: Limits) -> None:
        self._limits = limits
        self._pool = Pool(limits.workers, limits.worker_memory_bytes)
        self._databases = {
            name: RegisteredDatabase(name, settings, limits, self._pool)
            for name, settings in sorted(databases.items())
        }

    async def ready(self) -> None:
        await self._pool.ready()

    async def databases(self) -> list[Database]:
        return [
            Database(name=name, dialect=database.source.dialect)
            for name, database in self._databases.items()
        ]

    async def verify(self, database: str) -> None:
        """Raise if the database is unknown or cannot be read, without describing it."""
        await self._find(database).survey()

    async def schema(self, database: str) -> Schema:
        return await self._find(database).schema()

    async def execute(self, query: SandboxQuery) -> Result:
        return await self._find(query.database).execute(self._order(query))

    async def execute_batch(self, queries: Sequence[SandboxQuery]) -> list[Result]:
        self._limits.enforce("batch_queries", len(queries), "The number of queries in the batch")
        orders = [(self._find(query.database), self._order(query)) for query in queries]
        remaining = enumerate(orders)
        results: dict[int, Result] = {}

        async def lane() -> None:
            for place, (database, order) in remaining:
                results[place] = await database.execute(order)

        # No more at once than there are workers, so other callers do not queue behind it all.
        lanes = [asyncio.create_task(lane()) for _ in orders[: self._limits.workers]]
        try:
            await asyncio.gather(*lanes)
        finally:
            for task in lanes:
                task.cancel()
        return [results[place] for place in range(len(orders))]

    async def aclose(self) -> None:
        """End every worker. Queries in flight raise `Unavailable`."""
        await self._pool.aclose()

    def _find(self, name: str) -> RegisteredDatabase:
        if name in self._databases:
            return self._databases[name]
        nearest = get_close_matches(name[:100], self._databases, NAMES_SUGGESTED, cutoff=0)
        others = len(self._databases) - len(nearest)
        known = ", ".join(nearest) + (f" and {others:,} more" if others else "")
        raise UnknownDatabase(f"No database is named {name[:100]!r}. Known: {known or 'none'}.")

    def _order(self, query: SandboxQuery) -> Order:
        limits = self._limits
        limits.enforce("sql_bytes", len(query.sql.encode()), "The SQL's size in bytes")
        limits.enforce("max_query_timeout_s", query.timeout_s, "The time limit in seconds")
        limits.enforce("max_rows", query.max_rows, "The number of rows asked for")
        return Order(
            sql=query.sql,
            explain=query.explain,
            mode=query.mode,
            timeout_s=query.timeout_s or min(limits.query_timeout_s, limits.max_query_timeout_s),
            max_rows=min(limits.rows, limits.max_rows)
            if query.max_rows is None
            else query.max_rows,
            result_bytes=limits.result_bytes,
        )
