"""One database's queries on their way to a worker: a bounded queue in which equal ones merge."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from marsql_core.contracts.errors import Overloaded
from marsql_core.contracts.results import Result
from marsql_sandbox import metrics
from marsql_sandbox.worker.wire import QuerySpec

GATHER_S = 0.5
"""How long a query on live data waits, for others to join it, behind an equal one that runs."""


@dataclass(eq=False)
class _Execution:
    """One execution, and how many callers wait for it."""

    task: asyncio.Task[Result] = field(init=False)
    callers: int = 0
    started: bool = False
    questions: set[str] = field(default_factory=set)


class QueryQueue:
    def __init__(self, name: str, connections: int, queue: int, unchanging: bool) -> None:
        self._name = name
        self.connections = asyncio.Semaphore(connections)
        """Held by whatever reads the database: a query, a batch, a step of its index."""
        self._capacity = connections + queue
        self._unchanging = unchanging
        self.admitted = 0
        self._executions: dict[QuerySpec, _Execution] = {}

    @contextmanager
    def admit(self, queries: int) -> Iterator[None]:
        """A batch is let in whole if there is any room, so that even a large one gets its turn."""
        if self.admitted >= self._capacity:
            full = f"The queue of database {self._name!r} is full (limits.queued_queries)."
            raise Overloaded(f"{full} Try again shortly.")
        self.admitted += queries
        metrics.PENDING.inc(queries)
        try:
            yield
        finally:
            self.admitted -= queries
            metrics.PENDING.dec(queries)

    async def share(
        self, spec: QuerySpec, execute: Callable[[], Awaitable[Result]], question_id: str = ""
    ) -> Result:
        """Join an equal query, or else run this one. It is cancelled when no caller is left."""
        execution = self._executions.get(spec)
        may_be_late = self._unchanging or (
            execution is not None and question_id in execution.questions
        )
        # One that has started may not see a commit that this caller has seen.
        if execution is None or (execution.started and not may_be_late):
            earlier, execution = execution, _Execution()
            execution.task = asyncio.create_task(self._run(execution, earlier, execute))
            self._executions[spec] = execution
        else:
            metrics.MERGED.inc()
        execution.callers += 1
        execution.questions |= {question_id} - {""}
        try:
            return await asyncio.shield(execution.task)
        finally:
            execution.callers -= 1
            if not execution.callers or execution.task.done():
                execution.task.cancel()
                if self._executions.get(spec) is execution:
                    del self._executions[spec]

    async def _run(
        self,
        execution: _Execution,
        earlier: _Execution | None,
        execute: Callable[[], Awaitable[Result]],
    ) -> Result:
        if earlier:
            await asyncio.wait([earlier.task], timeout=GATHER_S)
        async with self.connections:
            execution.started = True
            return await execute()
