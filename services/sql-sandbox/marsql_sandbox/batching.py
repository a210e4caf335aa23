"""Many quick queries for one round trip to a worker.

Each query gets only a moment. Whatever does not finish cleanly in it is left out of the results, to
be run alone under its own time limit. Reading twice is harmless, so a batch cannot fail a query.
"""

import asyncio
import os
from collections import deque
from collections.abc import Iterable
from contextlib import AsyncExitStack, suppress

from marsql_core.concurrency import all_of
from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.results import Result
from marsql_sandbox.database import GRACE_S, RegisteredDatabase
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import Fields, OutOfTime, QuerySpec

Entry = tuple[RegisteredDatabase, QuerySpec]
_Group = tuple[dict[Entry, None], asyncio.Task[dict[Entry, Result]]]

BATCH_QUERIES = 32
LONE_QUERIES = 8
"""In one batch. With all in one, the service and its workers would each wait for the other."""
MOMENT_S = 0.05


async def run_batched(pool: Pool, entries: Iterable[Entry]) -> dict[Entry, Result]:
    # Neighbours on one database share a warm connection.
    waiting = deque(sorted(entries, key=lambda entry: entry[0].name))
    is_mixed = len({database for database, _ in waiting}) > 1
    results: dict[Entry, Result] = {}
    unfinished = 0

    async def lane() -> None:
        nonlocal unfinished
        # Where slow queries are common, their moments are only wasted.
        while waiting and unfinished <= 2 + len(results) // 8:
            batch = [waiting.popleft() for _ in range(min(BATCH_QUERIES, len(waiting)))]
            async with AsyncExitStack() as held:
                batch = await _connected(batch, held, MOMENT_S if is_mixed else None)
                replies = await _send(pool, batch) if batch else []
            waiting.extendleft(reversed(batch[len(replies) :]))
            for (database, spec), fields in zip(batch, replies, strict=False):
                if fields is None:
                    unfinished += 1
                else:
                    results[database, spec] = database.accept(spec, fields)

    await all_of(lane() for _ in range(os.cpu_count() or 1))
    return results


async def _connected(batch: list[Entry], held: AsyncExitStack, wait_s: float | None) -> list[Entry]:
    """A batch takes one of each database's connections, or goes without that database's queries.

    `wait_s` keeps a database that is full from holding up the queries of others.
    """
    full = set()
    for database in dict.fromkeys(database for database, _ in batch):
        connections = database.queue.connections
        try:
            async with asyncio.timeout(wait_s if connections.locked() else None):
                await held.enter_async_context(connections)
        except TimeoutError:
            full.add(database)
    return [entry for entry in batch if entry[0] not in full]


async def _send(pool: Pool, batch: list[Entry]) -> list[Fields | None]:
    queries = [(database.source, spec) for database, spec in batch]
    with suppress(WorkerLost, OutOfTime, MemoryError):
        return await pool.run(2 * MOMENT_S + GRACE_S, jobs.run_batched, queries, MOMENT_S)
    return [None] * len(batch)


class Batcher:
    """Lone queries that arrive in the same turn of the event loop run in batches.

    Those of a database with no connection free go by themselves, to wait for one.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._groups: dict[str | None, _Group] = {}

    async def join(self, entry: Entry) -> Result | None:
        """None if the query is to be run alone after all."""
        database, _ = entry
        group = database.name if database.queue.connections.locked() else None
        if group is None and group in self._groups and len(self._groups[group][0]) == LONE_QUERIES:
            del self._groups[group]
        if group not in self._groups:
            entries: dict[Entry, None] = {}
            # The group closes just before its task starts.
            asyncio.get_running_loop().call_soon(self._groups.pop, group, None)
            self._groups[group] = entries, asyncio.create_task(self._run_group(entries))
        entries, results = self._groups[group]
        entries[entry] = None
        return (await asyncio.shield(results)).get(entry)

    async def _run_group(self, entries: dict[Entry, None]) -> dict[Entry, Result]:
        with suppress(Unavailable):
            if len(entries) > 1:
                return await run_batched(self._pool, entries)
        return {}
