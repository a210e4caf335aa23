"""One build of one index, in short steps between which users' queries get their turn."""

import asyncio
import time
from collections.abc import AsyncGenerator
from itertools import islice
from pathlib import Path

from marsql_core.settings.sections import Limits
from marsql_sandbox.database import DESCRIBE_S, GRACE_S, RegisteredDatabase
from marsql_sandbox.pool import Pool
from marsql_sandbox.values.places import stored_secrets
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.index.build import build
from marsql_sandbox.worker.index.file import IndexPlace, Stamp
from marsql_sandbox.worker.index.reading import COLUMN_S, MOMENT_S, Quota, read_values
from marsql_sandbox.worker.index.screening import not_derived

FIRST_PASS_VALUES = 5_000
COLUMNS_A_STEP = 256
STEP_S = jobs.LOCK_WAIT_S + MOMENT_S + COLUMN_S + 10 * GRACE_S
ARRANGE_S = 600.0


class Builder:
    """Of all databases together, two steps of first passes run at once, and one of a second pass.

    So a small database, which needs only the first, does not wait for a large one.
    """

    def __init__(self, pool: Pool, limits: Limits) -> None:
        self._pool = pool
        self._limits = limits
        self._first, self._second = asyncio.Semaphore(2), asyncio.Semaphore(1)

    async def build(
        self,
        database: RegisteredDatabase,
        places: list[IndexPlace],
        spool: Path,
        path: Path,
        early: bool,
    ) -> AsyncGenerator[Stamp]:
        """Yield whenever there is a new file at `path`: if `early`, after the first pass too.

        That pass takes a little of every column, so that a huge one cannot use up the bounds.
        """
        limits, started = self._limits, time.time()
        revision = (await database.survey()).revision
        if secrets := stored_secrets(await database.schema()):
            async with self._first, database.queue.connections:
                places = await database.run(DESCRIBE_S, not_derived, places, secrets)

        async def arrange(turn: asyncio.Semaphore, revision: str) -> Stamp:
            async with turn:
                return await self._pool.run(
                    ARRANGE_S, build, spool, places, revision, started, path
                )

        few = min(FIRST_PASS_VALUES, limits.index_column_values)
        quota = Quota(limits.index_values, few, limits.index_value_characters, limits.index_read_s)
        counts, quota = await _read(database, dict(enumerate(places)), quota, spool, self._first)
        large = {number: places[number] for number, count in counts.items() if count == few}
        if not large or few == limits.index_column_values:
            yield await arrange(self._first, revision)
            return
        if early:  # of no revision, so that a process which finds this file does not settle for it
            yield await arrange(self._first, "")
        quota = quota._replace(column_values=limits.index_column_values)
        await _read(database, large, quota, spool, self._second)
        yield await arrange(self._second, revision)


async def _read(
    database: RegisteredDatabase,
    places: dict[int, IndexPlace],
    quota: Quota,
    spool: Path,
    turn: asyncio.Semaphore,
) -> tuple[dict[int, int], Quota]:
    """How many values each column gave, and what is left of the quota."""
    unread, counts = dict(places), dict[int, int]()
    while unread and quota.values > 0 and quota.seconds > 0:
        step = dict(islice(unread.items(), COLUMNS_A_STEP))
        async with turn, database.queue.connections:
            read, quota = await database.run(STEP_S, read_values, step, quota, spool)
        for number, count in read.items():
            counts[number] = count
            del unread[number]
    return counts, quota
