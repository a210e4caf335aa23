"""The way to one database: jobs go to a worker, and its failures come back as our errors."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from marsql_core.errors import DatabaseUnavailable, InvalidDatabase, MarsqlError
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import Worker, WorkerLost
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import Failure, Locked, OutOfTime, Source, Unreadable

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

PREPARE_S = 20.0
"""For a worker to load its driver and connect. This is not counted as a query's time."""

log = logging.getLogger(__name__)


class Link:
    def __init__(self, name: str, source: Source, pool: Pool, has_rules: bool) -> None:
        self.outage = f"Database {name!r} has not been reached yet." if source.is_server else None
        """Why the last job could not reach the database; None if it could."""
        self._name = name
        self._source = source
        self._pool = pool
        self._needs_preparing = source.dialect != "sqlite" or has_rules
        self._has_opened = False
        self._refused_at, self._refusal = 0.0, ""
        self._cancellations: set[asyncio.Task[None]] = set()

    async def run(
        self,
        limit_s: float,
        job: Callable[[Source, *Arguments], T],
        *arguments: *Arguments,
        waiting_since: float | None = None,
    ) -> T:
        """Raises `Failure`, `OutOfTime`, `MemoryError` or `WorkerLost` if the job itself fails."""
        try:
            # The queue behind a dead server fails with it, and not one time-out after another.
            if waiting_since is not None and waiting_since < self._refused_at:
                raise Unreadable(self._refusal)
            async with self._pool.worker() as worker:
                session = await self._prepare(worker) if self._needs_preparing else None
                try:
                    value: T = await worker.call(job, (self._source, *arguments), limit_s)
                finally:
                    if session is not None and not worker.alive:
                        self._cancel_soon(session)
        except Unreadable as error:
            explained = self._explain(error)
            self.outage = str(explained)
            raise explained from None
        except Failure:
            self._has_opened, self.outage = True, None
            raise
        self._has_opened, self.outage = True, None
        return value

    async def settle(self) -> None:
        """Wait until the server has been told of every query that was given up."""
        await asyncio.gather(*self._cancellations)

    async def _prepare(self, worker: Worker) -> object:
        try:
            return await worker.call(jobs.prepare, (self._source,), PREPARE_S)
        except (Unreadable, OutOfTime) as error:
            self._refused_at = time.monotonic()
            self._refusal = str(error) or f"it did not answer within {PREPARE_S:g} s"
            raise Unreadable(self._refusal) from None

    def _cancel_soon(self, session: object) -> None:
        """A server goes on with a query whose client was killed, so another worker stops it."""

        async def cancel() -> None:
            try:
                async with self._pool.worker() as worker:
                    await worker.call(jobs.cancel, (self._source, session), PREPARE_S)
            except (Failure, Unreadable, OutOfTime, WorkerLost, MarsqlError):
                log.warning("A query on %r was left to the server's own time limit.", self._name)

        task = asyncio.create_task(cancel())
        self._cancellations.add(task)
        task.add_done_callback(self._cancellations.discard)

    def _explain(self, error: Unreadable) -> MarsqlError:
        if self._has_opened or self._source.is_server or isinstance(error, Locked):
            return DatabaseUnavailable(f"Database {self._name!r} is down: {error}.")
        return InvalidDatabase(f"Cannot open database {self._name!r}: {error}.")
