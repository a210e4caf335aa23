"""One database's hints: when they are due, and their bounds."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.results import Result
from marsql_core.contracts.schema import Schema
from marsql_sandbox.database import RegisteredDatabase
from marsql_sandbox.hints.literals import Literals
from marsql_sandbox.hints.tables import pickled_tables
from marsql_sandbox.pool import Pool
from marsql_sandbox.values.index import ValueIndex
from marsql_sandbox.worker.hints import jobs
from marsql_sandbox.worker.wire import QueryFailure, QuerySpec

HINTS_S = 5.0
PROBE_S = 1.0
MOST_HINTS = 3
MOST_FILTERS = 8
LONGEST_SQL = 20_000
LONGEST_HINT = 600

# A denied name too: the visible schema lacks it, so it gets the hint of one that is not there.
_NAMING_ERRORS = ("unknown_table", "unknown_column", "ambiguous_column", "access_denied")

log = logging.getLogger(__name__)


class HintFinder:
    def __init__(
        self,
        database: RegisteredDatabase,
        index: ValueIndex,
        pool: Pool,
        run: Callable[[QuerySpec], Awaitable[Result]],
    ) -> None:
        self._database = database
        self._slowness = database.source.kind.slowness
        self._index = index
        self._pool = pool
        self._run = run
        self._tables = "", b""
        """After their schema's version."""
        self._underway: dict[QuerySpec, asyncio.Task[list[Notice]]] = {}

    async def hinted(self, spec: QuerySpec, result: Result) -> Result:
        """The result's warnings are hints too, and come first.

        Equal queries share the work, since trajectories tend to make the same mistake.
        """
        if not _is_due(spec, result):
            return result.replace(hints=result.warnings) if result.warnings else result
        if (task := self._underway.get(spec)) is None:
            task = self._underway[spec] = asyncio.create_task(self._gather(spec, result))
            task.add_done_callback(lambda _: self._underway.pop(spec))
        return result.replace(hints=result.warnings + await asyncio.shield(task))

    async def _gather(self, spec: QuerySpec, result: Result) -> list[Notice]:
        """As many as there is time for. Whatever goes wrong, the query's result stands."""
        hints: list[Notice] = []
        try:
            # The query does not parse, or the database is down or slow.
            with suppress(QueryFailure, MarsqlError, TimeoutError):
                async with asyncio.timeout(HINTS_S * self._slowness):
                    async for hint in self._hints(spec, result):
                        if len(hint.message) <= LONGEST_HINT:
                            hints.append(hint)
                        if len(hints) == MOST_HINTS:
                            break
        except Exception as error:  # its message may quote the query
            log.warning("No hints for a query on %r: %s", self._database.name, type(error).__name__)
        return hints

    async def _hints(self, spec: QuerySpec, result: Result) -> AsyncIterator[Notice]:
        schema = await self._database.schema()
        query = spec.sql, self._database.source.reference, await self._pickled_tables(schema)
        if error := result.error:
            named = await self._pool.run(HINTS_S, jobs.on_names, *query, error.message, MOST_HINTS)
            for code, message in named:
                yield Notice(code=code, message=message)
            return

        def probe(sql: str) -> Awaitable[Result]:
            seconds = PROBE_S * self._slowness
            return self._run(spec._replace(sql=sql, mode="preview", timeout_s=seconds, max_rows=1))

        literals, has_row = Literals(schema, self._index, probe), bool(result.rows)
        for each in await self._pool.run(HINTS_S, jobs.filters, *query, has_row, MOST_FILTERS):
            if hint := await literals.hint(each):
                yield hint

    async def _pickled_tables(self, schema: Schema) -> bytes:
        if self._tables[0] != schema.version:
            self._tables = schema.version, await asyncio.to_thread(pickled_tables, schema)
        return self._tables[1]


def _is_due(spec: QuerySpec, result: Result) -> bool:
    if len(spec.sql) > LONGEST_SQL:
        return False
    if result.error:
        return result.error.code in _NAMING_ERRORS
    if result.truncated or len(result.rows) > 1 or spec.explain:
        return False
    is_nothing = all(value in (0, None) for row in result.rows for value in row)
    return is_nothing and ("'" in spec.sql or '"' in spec.sql)
