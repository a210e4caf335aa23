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
from marsql_sandbox.hints.outlines import outlines
from marsql_sandbox.pool import Pool
from marsql_sandbox.values.index import ValueIndex
from marsql_sandbox.worker.hints import jobs
from marsql_sandbox.worker.wire import Failure, Order

HINTS_S = 5.0
PROBE_S = 1.0
MOST_HINTS = 3
MOST_FILTERS = 8
LONGEST_SQL = 20_000
LONGEST_HINT = 600

# A denied name too: the visible schema lacks it, so it gets the hint of one that is not there.
_NAMING_ERRORS = ("unknown_table", "unknown_column", "ambiguous_column", "access_denied")

log = logging.getLogger(__name__)


class Adviser:
    def __init__(
        self,
        database: RegisteredDatabase,
        index: ValueIndex,
        pool: Pool,
        run: Callable[[Order], Awaitable[Result]],
    ) -> None:
        self._database = database
        self._index = index
        self._pool = pool
        self._run = run
        self._outlines = "", b""
        """After their schema's version."""
        self._underway: dict[Order, asyncio.Task[list[Notice]]] = {}

    async def hinted(self, order: Order, result: Result) -> Result:
        """The result's warnings are hints too, and come first.

        Equal queries share the work, since trajectories tend to make the same mistake.
        """
        if not _is_due(order, result):
            return result.replace(hints=result.warnings) if result.warnings else result
        if (task := self._underway.get(order)) is None:
            task = self._underway[order] = asyncio.create_task(self._gather(order, result))
            task.add_done_callback(lambda _: self._underway.pop(order))
        return result.replace(hints=result.warnings + await asyncio.shield(task))

    async def _gather(self, order: Order, result: Result) -> list[Notice]:
        """As many as there is time for. Whatever goes wrong, the query's result stands."""
        hints: list[Notice] = []
        try:
            # The query does not parse, or the database is down or slow.
            with suppress(Failure, MarsqlError, TimeoutError):
                async with asyncio.timeout(HINTS_S):
                    async for hint in self._hints(order, result):
                        if len(hint.message) <= LONGEST_HINT:
                            hints.append(hint)
                        if len(hints) == MOST_HINTS:
                            break
        except Exception as error:  # its message may quote the query
            log.warning("No hints for a query on %r: %s", self._database.name, type(error).__name__)
        return hints

    async def _hints(self, order: Order, result: Result) -> AsyncIterator[Notice]:
        schema = await self._database.schema()
        query = order.sql, schema.dialect, await self._outlined(schema)
        if error := result.error:
            named = await self._pool.run(HINTS_S, jobs.on_names, *query, error.message, MOST_HINTS)
            for code, message in named:
                yield Notice(code=code, message=message)
            return

        def probe(sql: str) -> Awaitable[Result]:
            return self._run(Order(sql, False, "preview", PROBE_S, 1, order.result_bytes))

        literals, has_row = Literals(schema, self._index, probe), bool(result.rows)
        for each in await self._pool.run(HINTS_S, jobs.filters, *query, has_row, MOST_FILTERS):
            if hint := await literals.hint(each):
                yield hint

    async def _outlined(self, schema: Schema) -> bytes:
        if self._outlines[0] != schema.version:
            self._outlines = schema.version, await asyncio.to_thread(outlines, schema)
        return self._outlines[1]


def _is_due(order: Order, result: Result) -> bool:
    if len(order.sql) > LONGEST_SQL:
        return False
    if result.error:
        return result.error.code in _NAMING_ERRORS
    if result.truncated or len(result.rows) > 1 or order.explain:
        return False
    is_nothing = all(value in (0, None) for row in result.rows for value in row)
    return is_nothing and ("'" in order.sql or '"' in order.sql)
