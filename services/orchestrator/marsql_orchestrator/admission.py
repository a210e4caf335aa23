"""How many questions are answered at once, and how many may wait."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from marsql_core.contracts.errors import Overloaded
from marsql_core.settings.sections import Limits
from marsql_orchestrator import metrics
from marsql_orchestrator.deadline import Deadline, Until

_FULL = "The queue of questions is full (limits.queued_questions)."


class AdmissionQueue:
    def __init__(self, limits: Limits) -> None:
        self._turns = asyncio.Semaphore(limits.questions)
        self._room = self._places = limits.questions + limits.queued_questions
        self._arrived: Counter[str] = Counter()

    def require_room(self, database: str | None = None) -> None:
        if not self._room or (database is not None and self._arrived[database] >= self._places):
            raise Overloaded(_FULL)

    @contextmanager
    def arrival(self, database: str) -> Iterator[None]:
        """Refuses at once, before anything is spent on the question.

        Until its database has answered, a question counts against that database alone. So one
        that hangs cannot fill the queue of the others.
        """
        self.require_room(database)
        self._arrived[database] += 1
        try:
            yield
        finally:
            self._arrived -= Counter([database])

    @contextmanager
    def place(self) -> Iterator[None]:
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
