"""One registered database: its queries, and its description under its access rules."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar, TypeVarTuple

from marsql_core.contracts.errors import DatabaseUnavailable, MarsqlError, SettingsError
from marsql_core.contracts.results import Result
from marsql_core.contracts.schema import Schema
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox import metrics
from marsql_sandbox.cache import ResultCache
from marsql_sandbox.knowledge import read_knowledge, stamp
from marsql_sandbox.own_rows import without_row_facts
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost
from marsql_sandbox.queueing import QueryQueue
from marsql_sandbox.runner import JobRunner
from marsql_sandbox.secrecy import without_secrets
from marsql_sandbox.sharing import SharedRead, VersionedCache
from marsql_sandbox.sources import locate
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.descriptions import description_files
from marsql_sandbox.worker.wire import (
    AccessRules,
    DataSource,
    Fields,
    OutOfTime,
    QueryFailure,
    QuerySpec,
    Survey,
)

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

GRACE_S = 0.5
"""How long past its limit a query has to stop by itself, before its worker is killed."""
DESCRIBE_S = 120.0
REST_S, TABLES_A_REST = 60.0, 100
_SERIALS = count()

log = logging.getLogger(__name__)


class _SampledAt(NamedTuple):
    """The revision that the example values are from, and when they were read."""

    rows: str = ""
    at: float = -math.inf


class RegisteredDatabase:
    def __init__(
        self,
        name: str,
        settings: DatabaseSettings,
        limits: Limits,
        shared_pool: Pool,
        cache: ResultCache,
        copies: Callable[[], Path],
    ) -> None:
        self.name = name
        self.cache_key = str(next(_SERIALS))
        """Not its name, which a reload may give to other data or other rules."""
        self.source = locate(name, settings, limits, copies)
        self.dialect = self.source.kind.speaks or self.source.reference.name
        connections = settings.max_connections
        self.queue = QueryQueue(name, connections, limits.queued_queries, settings.unchanging)
        # Files that open in no time share one pool. Any other database has its own, of one
        # connection a worker: that caps its connections, and its troubles stay its own.
        self._pool = shared_pool
        if not self.source.shares_workers:
            self._pool = Pool(connections, limits.worker_memory_bytes)
        self._rules, self.has_rules = AccessRules(settings.hide, settings.rows), settings.has_rules
        self.can_batch = self.source.shares_workers and not self.has_rules
        self._runner = JobRunner(name, self.source, self._pool, self.has_rules)
        self.settings = settings
        self._limits = limits
        self._cache = cache if settings.unchanging else None
        self._survey = SharedRead(lambda asked: self._inspect(jobs.survey, waiting_since=asked))
        self._last_survey: tuple[float, Survey | None] = 0.0, None
        self._sampled = _SampledAt()
        self._schema = VersionedCache(self._describe, self._revision, settings.unchanging)
        # Apart from the schema, so that a query never waits for example values.
        self._access = VersionedCache(
            lambda: self._inspect(jobs.access, self._rules), self.structure, settings.unchanging
        )
        self._probe: asyncio.Task[None] | None = None

    def cached(self, spec: QuerySpec) -> Result | None:
        known = self._cache.get((self.cache_key, spec)) if self._cache else None
        if known:
            metrics.CACHED.inc()
        return known

    def accept(self, spec: QuerySpec, fields: Fields) -> Result:
        """Take a worker's reply to a query."""
        result = Result.model_validate(fields)
        metrics.QUERIES[result.status].inc()
        if self._cache:
            self._cache.put((self.cache_key, spec), result)
        return result

    async def execute(self, spec: QuerySpec, question_id: str = "") -> Result:
        """Run a query that is not `cached`, in its turn."""
        arrived = time.monotonic()
        return await self.queue.share(spec, lambda: self._execute(spec, arrived), question_id)

    async def schema(self) -> Schema:
        self._runner.check(time.monotonic())
        return await self._schema.get()

    async def run(
        self, limit_s: float, job: Callable[[DataSource, *Arguments], T], *arguments: *Arguments
    ) -> T:
        """Run a job that reads past the access rules, and so must keep to the visible schema."""
        return await self._runner.run(limit_s, job, *arguments, waiting_since=time.monotonic())

    async def verify(self) -> None:
        """Raise if it cannot be read or has a faulty rule, and warn if the account can write."""
        if (await self.survey()).can_write:
            log.warning(
                "The account for database %r can write. marsql only reads, but a read-only "
                "account is a safeguard that does not rest on marsql: see docs/how-to/connect.md.",
                self.name,
            )
        if self.has_rules:
            await self._access.get()
        if self.settings.knowledge or self.settings.not_secret:
            await self.schema()

    @property
    def outage(self) -> str | None:
        return self._runner.outage

    def probe(self) -> asyncio.Task[None]:
        """Bring `outage` up to date. However often it is asked, one probe runs at a time."""

        async def look() -> None:
            with suppress(MarsqlError):
                # Where a survey is costly, one that has been reached is only greeted.
                is_greeted = self.source.kind.survey_rest_s and not self.outage
                await self._inspect(jobs.log_in if is_greeted else jobs.survey)

        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(look())
        return self._probe

    async def aclose(self) -> None:
        if self._probe:
            self._probe.cancel()
        await self._runner.aclose()
        if not self.source.shares_workers:
            await self._pool.aclose()

    async def _execute(self, spec: QuerySpec, arrived: float) -> Result:
        try:
            fields = await self._under_rules(spec, arrived)
        except (QueryFailure, OutOfTime, MemoryError, WorkerLost) as error:
            fields = self._as_failure(error, spec.timeout_s).fields()
        except DatabaseUnavailable:
            metrics.QUERIES["outage"].inc()
            raise
        return self.accept(spec, fields)

    async def _under_rules(self, spec: QuerySpec, arrived: float) -> Fields:
        run, limit_s, access = self._runner.run, spec.timeout_s + GRACE_S, None
        if self.has_rules:
            self._runner.check(arrived)
            rechecks = self.source.kind.rechecks_rules and not self.settings.unchanging
            if rechecks and (last := self._access.last):
                job = jobs.execute_if_unchanged
                for sent in (last[: jobs.KEY_BYTES], last):
                    if fields := await run(limit_s, job, spec, sent, waiting_since=arrived):
                        return fields
            access = await self._access.get()
        return await run(limit_s, jobs.execute, spec, access, waiting_since=arrived)

    async def survey(self) -> Survey:
        survey = await self._survey.get()
        self._limits.enforce("tables", survey.tables, f"The number of tables in {self.name!r}")
        self._last_survey = time.monotonic(), survey
        return survey

    async def _revision(self) -> object:
        beside = () if self.source.is_server else description_files(self.source.address)
        surveyed_at, survey = self._last_survey
        if survey is None or time.monotonic() - surveyed_at >= self.source.kind.survey_rest_s:
            survey = await self.survey()
        version = survey.revision
        # Rows bear only on the example values, for which no question waits on a wide schema.
        if survey.structure and (rest_s := survey.tables // TABLES_A_REST * REST_S):
            version, age_s = survey.structure, time.monotonic() - self._sampled.at
            if survey.revision != self._sampled.rows and age_s >= min(
                rest_s, self._limits.index_age_s
            ):
                self._sampled = _SampledAt(survey.revision, time.monotonic())
                self._schema.renew()
        return version, beside, stamp(self.settings.knowledge)

    async def structure(self) -> str:
        survey = await self.survey()
        return survey.structure or survey.revision

    async def _describe(self) -> Schema:
        settings = self.settings
        fields, lacks = await self._inspect(jobs.describe, settings.example_values, self._rules)
        for lack in lacks:
            log.warning("Database %r: %s", self.name, lack)
        schema = Schema.model_validate(
            {"database": self.name, "dialect": self.dialect, "version": "", **fields}
        )
        schema = without_row_facts(without_secrets(schema, settings))
        schema = schema.replace(timezone=settings.timezone or "")
        if settings.knowledge:
            knowledge = read_knowledge(settings.knowledge)
            schema = knowledge.laid_over(schema, self.has_rules, settings.example_values)
        digest = blake2b(schema.model_dump_json().encode(), digest_size=8)
        return schema.replace(version=digest.hexdigest())

    async def _inspect(
        self,
        job: Callable[[DataSource, *Arguments], T],
        *arguments: *Arguments,
        waiting_since: float | None = None,
    ) -> T:
        """Run a job of our own. No query is there to blame, so any failure is an outage."""
        since = waiting_since or time.monotonic()
        try:
            return await self._runner.run(DESCRIBE_S, job, *arguments, waiting_since=since)
        except (QueryFailure, OutOfTime, MemoryError, WorkerLost) as error:
            failure = self._as_failure(error, DESCRIBE_S)
        if setting := {"bad_rule": "hide", "bad_row_rule": "rows"}.get(failure.code):
            raise SettingsError(f"databases.{self.name}.{setting}: {failure.message}")
        raise DatabaseUnavailable(f"Cannot describe database {self.name!r}: {failure.message}")

    def _as_failure(self, error: Exception, timeout_s: float) -> QueryFailure:
        match error:
            case QueryFailure():
                return error
            case OutOfTime():
                return QueryFailure(
                    "timeout", "timeout", f"The query ran for over {timeout_s:g} s."
                )
            case MemoryError():
                most = f"{self._limits.worker_memory_bytes:,} bytes (limits.worker_memory_bytes)"
                return QueryFailure(
                    "too_large", "out_of_memory", f"The query does not fit in {most}."
                )
            case _:
                return QueryFailure("error", "worker_lost", "The process that ran the query died.")
