"""A sandbox whose outages are waited out, or else raised. None may become a reward."""

import asyncio
import logging
import random
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_core.contracts.schema import Database, Schema
from marsql_core.contracts.values import ExampleRequest, FoundValues, ValueSearch
from marsql_evaluation.execution import worker_was_lost

T = TypeVar("T")

PAUSES_S = (1, 2, 4, 8, 15, 30, 60)
"""Two minutes in all, in which a container can restart."""

log = logging.getLogger(__name__)


class RetryingSandbox:
    def __init__(
        self,
        sandbox: Sandbox,
        pauses: Sequence[float] = PAUSES_S,
        on_retry: Callable[[], None] = lambda: None,
    ) -> None:
        self._sandbox = sandbox
        self._pauses = pauses
        self._on_retry = on_retry

    async def ready(self) -> list[str]:
        return await self._sandbox.ready()

    async def databases(self) -> list[Database]:
        return await self._retried(self._sandbox.databases)

    async def schema(self, database: str) -> Schema:
        return await self._retried(lambda: self._sandbox.schema(database))

    async def execute(self, query: SandboxQuery) -> Result:
        async def run() -> Result:
            return _about_its_query(await self._sandbox.execute(query))

        return await self._retried(run)

    async def execute_batch(self, queries: Sequence[SandboxQuery]) -> list[Result]:
        async def run() -> list[Result]:
            return list(map(_about_its_query, await self._sandbox.execute_batch(queries)))

        return await self._retried(run)

    async def find_values(self, search: ValueSearch) -> FoundValues:
        return await self._retried(lambda: self._sandbox.find_values(search))

    async def examples(self, request: ExampleRequest) -> Schema:
        return await self._retried(lambda: self._sandbox.examples(request))

    async def _retried(self, call: Callable[[], Awaitable[T]]) -> T:
        for pause in self._pauses:
            try:
                return await call()
            except Unavailable as error:
                log.warning("%s Trying again in %g s.", error, pause)
                self._on_retry()
                await asyncio.sleep(pause * random.uniform(0.75, 1.25))
        return await call()


def _about_its_query(result: Result) -> Result:
    if worker_was_lost(result):
        raise Unavailable("A worker of the sandbox died while it ran a query.")
    return result
