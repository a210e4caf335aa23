"""One registered database: its queries, its description, and what its failures mean."""

import asyncio
from collections.abc import Callable
from hashlib import blake2b
from typing import TypeVar, TypeVarTuple

from marsql_core.data import Notice
from marsql_core.errors import DatabaseUnavailable, InvalidDatabase
from marsql_core.results import Result
from marsql_core.schema import Schema
from marsql_core.settings import DatabaseSettings, Limits
from marsql_sandbox.descriptions import description_files, with_descriptions
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost
from marsql_sandbox.sources import locate
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import Failure, Locked, Order, OutOfTime, Source, Survey, Unreadable

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

GRACE_S = 0.5
"""How long past its limit a query has to stop by itself, before its worker is killed."""
DESCRIBE_S = 120.0


class RegisteredDatabase:
    def __init__(self, name: str, settings: DatabaseSettings, limits: Limits, pool: Pool) -> None:
        self.name = name
        self.source = locate(name, settings, limits)
        self._examples = settings.example_values
        self._limits = limits
        self._pool = pool
        self._has_opened = False
        self._description: tuple[object, asyncio.Task[Schema]] | None = None

    async def execute(self, order: Order) -> Result:
        try:
            fields = await self._run(order.timeout_s + GRACE_S, jobs.execute, order)
        except (Failure, OutOfTime, MemoryError, WorkerLost) as error:
            failure = self._as_failure(error, order.timeout_s)
            notice = Notice(code=failure.code, message=failure.message)
            return Result(status=failure.status, error=notice)
        return Result.model_validate(fields)

    async def survey(self) -> Survey:
        survey = await self._inspect(jobs.survey)
        self._limits.enforce("tables", survey.tables, f"The number of tables in {self.name!r}")
        return survey

    async def schema(self) -> Schema:
        revision = (await self.survey()).revision, description_files(self.source.address)
        if self._description is None or self._description[0] != revision:
            task = asyncio.create_task(self._describe())
            task.add_done_callback(self._forget_if_failed)
            self._description = revision, task
        # Shielded, because others may be waiting for the same description.
        return await asyncio.shield(self._description[1])

    async def _describe(self) -> Schema:
        tables = await self._inspect(jobs.describe, self._examples)
        schema = Schema.model_validate(
            {"database": self.name, "dialect": self.source.dialect, "version": "", "tables": tables}
        )
        schema = await asyncio.to_thread(with_descriptions, schema, self.source.address)
        digest = blake2b(schema.model_dump_json().encode(), digest_size=8)
        return schema.replace(version=digest.hexdigest())

    def _forget_if_failed(self, task: asyncio.Task[Schema]) -> None:
        failed = task.cancelled() or task.exception() is not None
        if failed and self._description and self._description[1] is task:
            self._description = None

    async def _inspect(self, job: Callable[[Source, *Arguments], T], *arguments: *Arguments) -> T:
        """Run a job of our own. No query is there to blame, so any failure is an outage."""
        try:
            return await self._run(DESCRIBE_S, job, *arguments)
        except (Failure, OutOfTime, MemoryError, WorkerLost) as error:
            cause = self._as_failure(error, DESCRIBE_S).message
            raise DatabaseUnavailable(f"Cannot describe database {self.name!r}: {cause}") from None

    async def _run(
        self, limit_s: float, job: Callable[[Source, *Arguments], T], *arguments: *Arguments
    ) -> T:
        try:
            value = await self._pool.run(limit_s, job, self.source, *arguments)
        except Unreadable as error:
            if self._has_opened or isinstance(error, Locked):
                raise DatabaseUnavailable(f"Database {self.name!r} is down: {error}.") from None
            raise InvalidDatabase(f"Cannot open database {self.name!r}: {error}.") from None
        except Failure:
            self._has_opened = True
            raise
        self._has_opened = True
        return value

    def _as_failure(self, error: Exception, timeout_s: float) -> Failure:
        match error:
            case Failure():
                return error
            case OutOfTime():
                return Failure("timeout", "timeout", f"The query ran for over {timeout_s:g} s.")
            case MemoryError():
                most = f"{self._limits.worker_memory_bytes:,} bytes (limits.worker_memory_bytes)"
                return Failure("too_large", "out_of_memory", f"The query does not fit in {most}.")
            case _:
                return Failure("error", "worker_lost", "The process that ran the query died.")
