"""Runs one database's jobs in workers, and turns their failures into our errors."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import TypeVar, TypeVarTuple
from weakref import WeakSet

from marsql_core.contracts.errors import (
    BrokenPlugin,
    DatabaseUnavailable,
    InvalidDatabase,
    LimitExceeded,
    MarsqlError,
    Overloaded,
    Unavailable,
)
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost, WorkerProcess
from marsql_sandbox.sources import unopened
from marsql_sandbox.watch import ServerSilent, ServerWatch
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import (
    DataSource,
    Locked,
    OutOfTime,
    OverLimit,
    QueryFailure,
    TooManyConnections,
    Unreadable,
)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

PREPARE_S = 20.0
"""For a worker to load its driver and connect. This is not counted as a query's time."""
LOAD_S = 3600.0
FULL_SERVER_TRIES = 4
"""With no connection of our own to wait for, how often a server with no room is asked."""

log = logging.getLogger(__name__)


class JobRunner:
    def __init__(self, name: str, source: DataSource, pool: Pool, has_rules: bool) -> None:
        self._outage = f"Database {name!r} has not been reached yet." if source.is_server else None
        self._watch = ServerWatch(name, source)
        self._name = name
        self._source = source
        self._pool = pool
        self._needs_preparing = not source.shares_workers or has_rules
        self._has_opened = False
        self._refused_at, self._refusal = 0.0, Unreadable()
        self._connected: WeakSet[WorkerProcess] = WeakSet()
        self._sessions: dict[WorkerProcess, object] = {}
        """Of the jobs that are running on a server."""
        self._cancellations: set[asyncio.Task[None]] = set()
        self._closed = False

    @property
    def outage(self) -> str | None:
        """Why the database cannot be reached, as far as is known; None if it can."""
        return str(self._explain(ServerSilent())) if self._watch.silent else self._outage

    async def run(
        self,
        limit_s: float,
        job: Callable[[DataSource, *Arguments], T],
        *arguments: *Arguments,
        waiting_since: float,
    ) -> T:
        """Raises `QueryFailure`, `OutOfTime`, `MemoryError` or `WorkerLost` if the job fails."""
        request = (self._source, *arguments)
        value: T
        try:
            if self._needs_preparing:
                self.check(waiting_since)
                async with self._watch.job():
                    value = await self._with_room(
                        lambda worker: self._call(worker, job, request, limit_s, waiting_since)
                    )
            else:
                value = await self._pool.run(limit_s, job, *request)
        except Unreadable as error:
            explained = self._explain(error)
            if not isinstance(error, TooManyConnections):
                self._outage = str(explained)
            raise explained from None
        except QueryFailure:
            self._has_opened, self._outage = True, None
            raise
        except (OutOfTime, MemoryError, WorkerLost, MarsqlError):
            raise
        except Exception as error:
            if not self._source.is_plugin:
                raise
            # A server's driver may quote the password.
            said = type(error).__name__ if self._source.is_server else repr(error)
            plugin = f"The database plug-in {self._source.reference.name!r}"
            raise BrokenPlugin(f"{plugin} failed on {self._name!r}: {said}") from None
        self._has_opened, self._outage = True, None
        return value

    def check(self, waiting_since: float) -> None:
        """The queue behind a dead server fails with it, and not one time-out after another."""
        self._require_open()
        if self._watch.silent:
            raise self._explain(ServerSilent())
        if waiting_since < self._refused_at:
            raise self._explain(self._refusal)

    async def aclose(self) -> None:
        """End the jobs that run on the server. This needs the pool, so it is closed later."""
        self._closed = True
        while self._sessions:
            worker, session = self._sessions.popitem()
            worker.kill()
            self._cancel_soon(session)
        await asyncio.gather(*self._cancellations)
        await self._watch.aclose()

    async def _with_room(self, work: Callable[[WorkerProcess], Awaitable[T]]) -> T:
        """A worker that the server has no room for rests, and the work goes to another."""
        tries = count(1)
        while True:
            try:
                async with self._pool.worker() as worker:
                    return await work(worker)
            except TooManyConnections as error:
                self._connected.discard(worker)
                can_wait = not self._closed and any(each.alive for each in self._connected)
                if not can_wait and next(tries) == FULL_SERVER_TRIES:
                    raise self._refused(error) from None

    async def _call(
        self,
        worker: WorkerProcess,
        job: Callable[..., T],
        request: tuple[object, ...],
        limit_s: float,
        waiting_since: float,
    ) -> T:
        self.check(waiting_since)
        is_ready = self._source.shares_workers and worker in self._connected
        session = None if is_ready else await self._prepare(worker)
        self._require_open()
        if session is not None:
            self._sessions[worker] = session
        try:
            value: T = await worker.call(job, request, limit_s)
        except (OutOfTime, WorkerLost):
            self._require_open()
            raise
        finally:
            if self._sessions.pop(worker, None) is not None and not worker.alive:
                self._cancel_soon(session)
        return value

    async def _prepare(self, worker: WorkerProcess) -> object:
        seconds = LOAD_S if self._source.kind.loads_ahead else PREPARE_S
        try:
            session = await worker.call(jobs.prepare, (self._source,), seconds)
        except TooManyConnections:
            raise
        except Unreadable as error:
            raise self._refused(error) from None
        except OutOfTime:
            raise self._refused(Unreadable(f"it did not answer within {seconds:g} s")) from None
        self._connected.add(worker)
        return session

    def _refused(self, error: Unreadable) -> Unreadable:
        self._refused_at, self._refusal = time.monotonic(), error
        return error

    def _cancel_soon(self, session: object) -> None:
        """A server goes on with a query whose client was killed, so another worker stops it."""

        async def cancel() -> None:
            request = self._source, session
            try:
                async with self._watch.job():
                    await self._with_room(lambda w: w.call(jobs.cancel, request, PREPARE_S))
            except (QueryFailure, Unreadable, OutOfTime, WorkerLost, MarsqlError):
                log.warning("A query on %r was left to the server's own time limit.", self._name)

        task = asyncio.create_task(cancel())
        self._cancellations.add(task)
        task.add_done_callback(self._cancellations.discard)

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("The sandbox is closed.")

    def _explain(self, error: Unreadable) -> MarsqlError:
        if isinstance(error, TooManyConnections):
            return Overloaded(f"Database {self._name!r} takes no more connections: {error}.")
        if isinstance(error, OverLimit):
            return LimitExceeded(f"Cannot open database {self._name!r}: {error}.")
        if self._has_opened or self._source.is_server or isinstance(error, Locked):
            return DatabaseUnavailable(f"Database {self._name!r} is down: {error}.")
        is_claimed = self._source.kind.opens(Path(self._source.address))
        why = f"Cannot open database {self._name!r}: {error}."
        return InvalidDatabase(why) if is_claimed else unopened(why)
