"""How many questions are answered at once, and how many may wait."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from marsql_core.errors import Overloaded
from marsql_core.settings import Limits
from marsql_orchestrator import metrics
from marsql_orchestrator.deadline import Deadline, Until


class Admission:
    def __init__(self, limits: Limits) -> None:
        self._turns = asyncio.Semaphore(limits.questions)
        self._room = limits.questions + limits.queued_questions

    def require_room(self) -> None:
        if not self._room:
            raise Overloaded("The queue of questions is full (limits.queued_questions).")

    @contextmanager
    def place(self) -> Iterator[None]:
        """Refuses at once, before anything is spent on the question."""
        self.require_room()
        self._room -= 1
        try:
            yield
        finally:
            self._room += 1

    @asynccontextmanager
    async def turn(self, deadline: Deadline) -> AsyncIterator[None]:
        try:
            with metrics.QUEUED.track_inprogress(), metrics.STAGE_SECONDS.labels("queue").time():
                async with deadline.allow(Until.QUEUE):
                    await self._turns.acquire()
        except TimeoutError:
            raise Overloaded("The question waited in the queue for too much of its time.") from None
        try:
            with metrics.IN_FLIGHT.track_inprogress():
                yield
        finally:
            self._turns.release()
