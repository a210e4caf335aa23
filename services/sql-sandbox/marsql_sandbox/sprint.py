"""The fast way through a crowd: many quick SQLite queries for one round trip to a worker.

Each query gets only a moment. Whatever does not finish cleanly in it is left out of the results, to
be run alone under its own time limit. Reading twice is harmless, so a sprint cannot fail a query.
"""

import asyncio
import os
from collections import deque
from collections.abc import Iterable
from contextlib import suppress

from marsql_core.concurrency import all_of
from marsql_core.errors import Unavailable
from marsql_core.results import Result
from marsql_sandbox.database import GRACE_S, RegisteredDatabase
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import Order, OutOfTime

Entry = tuple[RegisteredDatabase, Order]

QUERIES_A_TRIP = 32
MOMENT_S = 0.05


async def sprint(pool: Pool, entries: Iterable[Entry]) -> dict[Entry, Result]:
    # Neighbours on one database share a warm connection.
    waiting = deque(sorted(entries, key=lambda entry: entry[0].name))
    results: dict[Entry, Result] = {}
    unfinished = 0

    async def lane() -> None:
        nonlocal unfinished
        # Where slow queries are common, their moments are only wasted.
        while waiting and unfinished <= 2 + len(results) // 8:
            trip = [waiting.popleft() for _ in range(min(QUERIES_A_TRIP, len(waiting)))]
            queries = [(database.source, order) for database, order in trip]
            replies = [None] * len(trip)
            with suppress(WorkerLost, OutOfTime, MemoryError):
                async with pool.worker() as worker:
                    limit_s = 2 * MOMENT_S + GRACE_S
                    replies = await worker.call(jobs.sprint, (queries, MOMENT_S), limit_s)
            waiting.extendleft(reversed(trip[len(replies) :]))
            for (database, order), fields in zip(trip, replies, strict=False):
                if fields is None:
                    unfinished += 1
                else:
                    results[database, order] = database.accept(order, fields)

    await all_of(lane() for _ in range(os.cpu_count() or 1))
    return results


class Bunch:
    """Lone queries that arrive in the same turn of the event loop sprint together."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._forming: tuple[dict[Entry, None], asyncio.Task[dict[Entry, Result]]] | None = None

    async def join(self, entry: Entry) -> Result | None:
        """None if the query is to be run alone after all."""
        if self._forming is None:
            self._forming = {}, asyncio.create_task(self._leave())
        entries, results = self._forming
        entries[entry] = None
        return (await asyncio.shield(results)).get(entry)

    async def _leave(self) -> dict[Entry, Result]:
        assert self._forming is not None
        (entries, _), self._forming = self._forming, None
        with suppress(Unavailable):
            if len(entries) > 1:
                return await sprint(self._pool, entries)
        return {}
