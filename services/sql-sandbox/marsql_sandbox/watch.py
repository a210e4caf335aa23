"""Tells a frozen database server from a slow query, which to a waiting job is just as silent."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from marsql_core.contracts.errors import Unavailable
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost
from marsql_sandbox.worker.jobs import load_driver, log_in
from marsql_sandbox.worker.wire import DataSource, OutOfTime, QueryFailure, Unreadable

QUIET_S = 1.0
"""How long jobs wait, with none finished, before a new connection is tried."""
ANSWER_S = 4.5
"""For the server to take or refuse that connection: just short of the drivers' own time-out."""
LOGIN_S = 60.0

_NO_CONNECTION = (Unreadable, QueryFailure, OutOfTime, WorkerLost, MemoryError, Unavailable)

log = logging.getLogger(__name__)


class ServerSilent(Unreadable):
    def __init__(self) -> None:
        super().__init__("its server has stopped answering")


class ServerWatch:
    """While the server is silent its jobs fail at once, so that they hold up nothing else."""

    def __init__(self, name: str, source: DataSource) -> None:
        self.silent = False
        self._name = name
        self._source = source
        # A worker of its own, since the jobs may hold all the others.
        self._pool = Pool(1, source.memory_bytes)
        self._jobs: set[asyncio.Timeout] = set()
        self._busy_since = self._heard_at = 0.0
        self._task: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def job(self) -> AsyncIterator[None]:
        """Raises `ServerSilent` if the server is, or as soon as it is found to be."""
        if self.silent:
            raise ServerSilent
        if self._source.is_server and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._watch())
        if not self._jobs:
            self._busy_since = time.monotonic()
        try:
            async with asyncio.timeout(None) as job:
                self._jobs.add(job)
                try:
                    yield
                finally:
                    self._jobs.remove(job)
        except TimeoutError:
            raise ServerSilent from None
        except QueryFailure:  # the query's fault, in the server's words
            self._heard_at = time.monotonic()
            raise
        self._heard_at = time.monotonic()

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self._pool.aclose()

    async def _watch(self) -> None:
        while self._jobs or self.silent:
            since = max(self._busy_since, self._heard_at)
            if self.silent or time.monotonic() - since >= QUIET_S:
                since = time.monotonic()
                with suppress(*_NO_CONNECTION):
                    await self._pool.run(LOGIN_S, load_driver, self._source)
                    await self._log_in()
            await asyncio.sleep(since + QUIET_S - time.monotonic())

    async def _log_in(self) -> None:
        """A prompt refusal is an answer too: jobs then fail quickly by themselves."""
        began = time.monotonic()
        alarm = asyncio.get_running_loop().call_later(ANSWER_S, self._fall_silent, began)
        try:
            await self._pool.run(LOGIN_S, log_in, self._source)
        except _NO_CONNECTION:
            if time.monotonic() - began >= ANSWER_S:
                return
        finally:
            alarm.cancel()
        if self.silent:
            log.warning("The server of database %r answers again.", self._name)
        self.silent = False

    def _fall_silent(self, since: float) -> None:
        if self.silent or self._heard_at > since:
            return
        log.warning("The server of database %r has stopped answering.", self._name)
        self.silent = True
        for job in self._jobs:
            job.reschedule(0)
