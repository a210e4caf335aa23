"""Warm workers, handed out in order of arrival and started as they are needed."""

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import TypeVar, TypeVarTuple

from marsql_core.contracts.errors import Unavailable
from marsql_sandbox import metrics
from marsql_sandbox.process import WorkerLost, WorkerProcess
from marsql_sandbox.worker.wire import OutOfTime, TooManyConnections

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

SLOW_S = 0.05
"""About what a new worker costs. A job that has run this long is not worth waiting behind."""
REST_S = 0.5
"""How long a worker that its server had no room for is passed over."""


class Pool:
    """A waiting job takes whichever worker is free first, old or new.

    Fast jobs gain nothing from more workers than cores, and get those one at a time. Behind slow
    jobs the pool doubles, so that a fast one is soon reached.
    """

    def __init__(self, size: int, memory_bytes: int) -> None:
        self._size = size
        self._memory_bytes = memory_bytes
        self._cores = os.cpu_count() or 1
        self._starting: set[WorkerProcess] = set()
        self._idle: list[WorkerProcess] = []
        self._busy_since: dict[WorkerProcess, float] = {}
        self._waiting: deque[asyncio.Future[WorkerProcess]] = deque()
        self._background: set[asyncio.Task[None]] = set()
        self._growth: asyncio.Task[None] | None = None
        self._closed = False

    async def ready(self) -> None:
        """Raise unless a worker runs or can be started. A full pool is ready."""
        if self._closed or not self._busy_since:
            self._release(await self._acquire())

    @asynccontextmanager
    async def worker(self) -> AsyncIterator[WorkerProcess]:
        worker = await self._acquire()
        is_full = False
        try:
            yield worker
        except TooManyConnections:
            is_full = True
            raise
        except (WorkerLost, OutOfTime):
            self._require_open()
            raise
        finally:
            if is_full:
                self._in_background(self._rest(worker))
            else:
                self._release(worker)

    async def run(
        self, limit_s: float, job: Callable[[*Arguments], T], *arguments: *Arguments
    ) -> T:
        async with self.worker() as worker:
            value: T = await worker.call(job, arguments, limit_s)
        return value

    async def aclose(self) -> None:
        self._closed = True
        self._fail_waiting("The sandbox is closed.")
        workers = [*self._starting, *self._idle, *self._busy_since]
        for worker in workers:
            worker.kill()
        # The others are retired by whoever waits for their reply.
        while self._idle:
            self._retire(self._idle.pop())
        await asyncio.gather(*self._background, *(worker.ended() for worker in workers))

    def _require_open(self) -> None:
        if self._closed:
            raise Unavailable("The sandbox is closed.")

    async def _acquire(self) -> WorkerProcess:
        self._require_open()
        while self._idle:
            # The last one used has the warmest connections.
            worker = self._idle.pop()
            if worker.alive:
                self._busy_since[worker] = time.monotonic()
                return worker
            self._retire(worker)
        turn: asyncio.Future[WorkerProcess] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        if self._growth is None or self._growth.done():
            self._growth = self._in_background(self._grow_while_jobs_wait())
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self._release(turn.result())
            raise

    def _release(self, worker: WorkerProcess) -> None:
        self._busy_since.pop(worker, None)
        if self._closed or not worker.alive:
            self._retire(worker)
            return
        while self._waiting:
            turn = self._waiting.popleft()
            if not turn.cancelled():
                self._busy_since[worker] = time.monotonic()
                turn.set_result(worker)
                return
        self._idle.append(worker)

    async def _rest(self, worker: WorkerProcess) -> None:
        await asyncio.sleep(REST_S)
        self._release(worker)

    async def _grow_while_jobs_wait(self) -> None:
        while self._waiting:
            self._grow()
            await asyncio.sleep(SLOW_S / 2)

    def _grow(self) -> None:
        now = time.monotonic()
        slow = sum(now - since > SLOW_S for since in self._busy_since.values())
        room = min(self._size, slow + max(self._cores, slow)) - len(self._busy_since)
        for _ in range(min(room, len(self._waiting), max(1, slow)) - len(self._starting)):
            try:
                worker = WorkerProcess(self._memory_bytes)
            except OSError as error:
                self._could_not_start(str(error))
                return
            metrics.WORKERS_STARTED.inc()
            self._starting.add(worker)
            self._in_background(self._add_when_started(worker))

    async def _add_when_started(self, worker: WorkerProcess) -> None:
        try:
            await worker.started()
        except (WorkerLost, OutOfTime):
            self._could_not_start("it ended before it was ready")
        finally:
            self._starting.remove(worker)
            self._release(worker)

    def _could_not_start(self, cause: str) -> None:
        # While any worker runs, the jobs that wait will get their turn.
        if not self._busy_since:
            self._fail_waiting(f"The sandbox cannot start a worker: {cause}.")

    def _fail_waiting(self, message: str) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).cancelled():
                turn.set_exception(Unavailable(message))

    def _retire(self, worker: WorkerProcess) -> None:
        worker.close()
        self._in_background(worker.ended())

    def _in_background(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task
