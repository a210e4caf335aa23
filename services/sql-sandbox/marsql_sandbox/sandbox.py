"""The sandbox as a plain object: the only code that touches a user's database."""

import asyncio
import json
import time
from collections import Counter, deque
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from marsql_core.concurrency import all_of
from marsql_core.contracts.errors import (
    DatabaseUnavailable,
)
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_core.contracts.schema import Database, Schema
from marsql_core.contracts.users import User
from marsql_core.contracts.values import ExampleRequest, FoundValues, ValueSearch
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox import metrics
from marsql_sandbox.batching import Batcher, Entry, run_batched
from marsql_sandbox.cache import ResultCache
from marsql_sandbox.database import RegisteredDatabase
from marsql_sandbox.hints.finder import HintFinder
from marsql_sandbox.own_rows import MOST_ROWS, OwnRows
from marsql_sandbox.pool import Pool
from marsql_sandbox.secrecy import without_secrets
from marsql_sandbox.served import NAMES_SUGGESTED, ServedDatabase, ServedDatabases
from marsql_sandbox.values.building import Builder
from marsql_sandbox.values.folder import IndexFolder
from marsql_sandbox.values.index import ValueIndex
from marsql_sandbox.worker.index.search import best, candidates
from marsql_sandbox.worker.index.search import search as search_index
from marsql_sandbox.worker.wire import QuerySpec, Survey

PROBE_S = 2.0
OWN_ROWS_S = 1.0
COSTLY_S = 0.25
COSTLY_BYTES = 2**22
SIDE_WORKERS = 6
"""The most workers that build and search value indexes, and make hints."""


class LocalSandbox:
    """Describes databases and runs queries on them, read-only, in processes that can be killed."""

    def __init__(
        self,
        databases: Mapping[str, DatabaseSettings],
        limits: Limits,
        home: Path | None = None,
        user: User | None = None,
    ) -> None:
        """Without a `home`, value indexes last only as long as the sandbox.

        `user` is the one whose rows are read, where a request names none.
        """
        self._user = user
        self._limits = limits
        self._pool = Pool(limits.workers, limits.worker_memory_bytes)
        self._batcher = Batcher(self._pool)
        self._cache, self._costly = ResultCache(limits.cache_bytes), ResultCache(COSTLY_BYTES)
        # Apart from the workers that run queries, so that neither waits for the other.
        self._side_pool = Pool(SIDE_WORKERS, limits.worker_memory_bytes)
        self._folder = IndexFolder(home)
        self._builder = Builder(self._side_pool, limits)
        served = self._served = ServedDatabases(databases, limits, self._open)
        metrics.DATABASES_DOWN.set_function(lambda: sum(bool(d.outage) for d in served.databases))

    async def ready(self) -> list[str]:
        """Ready while any database is. One that is slow to say may be only busy."""
        await self._pool.ready()
        databases = self._served.databases
        if probes := {database.probe(): database for database in databases}:
            await asyncio.wait(probes, timeout=PROBE_S)
        down = [database.outage for database in databases if database.outage]
        down += self._served.broken.values()
        if down and len(down) == len(databases) + len(self._served.broken):
            raise DatabaseUnavailable(" ".join(down[:NAMES_SUGGESTED]))
        slow = [each.name for probe, each in probes.items() if not (probe.done() or each.outage)]
        return down + [f"Database {name!r} did not answer in {PROBE_S:g} s." for name in slow]

    async def databases(self) -> list[Database]:
        dialects = {each.name: each.dialect for each in self._served.databases}
        dialects |= dict.fromkeys(self._served.broken, "unknown")
        return [Database(name=name, dialect=dialects[name]) for name in sorted(dialects)]

    async def verify(self, database: str) -> None:
        """Raise if the database is unknown or cannot be read, or has a faulty rule."""
        await self._find(database).verify()

    async def verify_at_start(self) -> None:
        """Raise for a file that is missing or is no database. Anything down is only logged."""
        await self._served.verify()

    async def reconfigure(self, databases: Mapping[str, DatabaseSettings]) -> None:
        """Serve these from now on, or raise as `verify_at_start` does and change nothing."""
        await self._served.replace(databases)

    async def survey(self, database: str) -> Survey:
        return await self._find(database).survey()

    async def schema(self, database: str) -> Schema:
        return await self._served.begin(database).database.schema()

    async def execute(self, query: SandboxQuery) -> Result:
        (database, _, hints), spec = self._served.find(query.database), self._spec(query)
        with database.queue.admit(1):
            with metrics.QUERY_SECONDS.time():
                result = await self._run_once(database, spec, query.question_id)
            if query.hints:
                return await hints.hinted(spec, result)
            return result

    async def execute_batch(self, queries: Sequence[SandboxQuery]) -> list[Result]:
        self._limits.enforce("batch_queries", len(queries), "The number of queries in the batch")
        entries = [(self._find(query.database), self._spec(query)) for query in queries]
        hints = {database: self._served.find(database.name).hints for database, _ in entries}
        with ExitStack() as admitted:
            for database, count in Counter(database for database, _ in entries).items():
                admitted.enter_context(database.queue.admit(count))
            results = await self._run_all(dict.fromkeys(entries))
            asking = {entry for entry, query in zip(entries, queries, strict=True) if query.hints}
            advice = (hints[d].hinted(spec, results[d, spec]) for d, spec in asking)
            hinted = dict(zip(asking, await all_of(advice), strict=True))
        return [
            (hinted if query.hints else results)[entry]
            for entry, query in zip(entries, queries, strict=True)
        ]

    async def find_values(self, search: ValueSearch) -> FoundValues:
        database, index, _ = self._served.find(search.database)
        self._limits.enforce("sql_bytes", len(search.text.encode()), "The text's size in bytes")
        with database.queue.admit(1):
            if database.settings.rows:
                matches, building = await index.ask(candidates, search.text)
                own = await self._own_rows(database, search.user)
                found = best(await own.confirmed(matches), search.most)
            else:
                found, building = await index.ask(search_index, search.text, search.most)
        return FoundValues.model_validate({"values": found, "building": building})

    async def examples(self, request: ExampleRequest) -> Schema:
        database = self._find(request.database)
        settings = database.settings.model_copy(update={"not_secret": []})  # marked already
        with database.queue.admit(1):
            own = await self._own_rows(database, request.user)
            sampled = await own.sampled(request.tables if settings.example_values else ())
        return without_secrets(sampled, settings)

    async def aclose(self) -> None:
        """End every worker. Queries in flight raise `Unavailable`."""
        await self._served.aclose()
        await asyncio.gather(self._pool.aclose(), self._side_pool.aclose())
        self._folder.close()

    async def _own_rows(self, database: RegisteredDatabase, user: User | None) -> OwnRows:
        most_bytes, attributes = self._limits.result_bytes, self._attributes(user)
        seconds = OWN_ROWS_S * database.source.kind.slowness
        spec = QuerySpec("", False, "preview", seconds, MOST_ROWS, most_bytes, attributes)

        async def run(queries: list[str]) -> list[Result]:
            entries = [(database, spec._replace(sql=sql)) for sql in queries]
            results = await self._run_all(entries)
            return [results[entry] for entry in entries]

        return OwnRows(await database.schema(), run)

    async def _run_once(
        self, database: RegisteredDatabase, spec: QuerySpec, question_id: str
    ) -> Result:
        """A question's trajectories often end in the same query, each in its own time."""
        key, began = (f"{database.cache_key} {question_id}", spec), time.monotonic()
        if known := self._costly.get(key):
            metrics.MERGED.inc()
            return known
        result = await self._run(database, spec, question_id)
        if question_id and time.monotonic() - began > COSTLY_S:
            self._costly.put(key, result)
        return result

    async def _run(
        self, database: RegisteredDatabase, spec: QuerySpec, question_id: str = ""
    ) -> Result:
        quick = database.cached(spec)
        if quick is None and database.can_batch:
            quick = await self._batcher.join((database, spec))
        return quick or await database.execute(spec, question_id)

    async def _run_all(self, entries: Collection[Entry]) -> dict[Entry, Result]:
        results = {entry: known for entry in entries if (known := entry[0].cached(entry[1]))}
        quick = [entry for entry in entries if entry[0].can_batch and entry not in results]
        results.update(await run_batched(self._pool, quick))
        remaining = deque(entry for entry in entries if entry not in results)

        async def lane() -> None:
            while remaining:
                database, spec = remaining.popleft()
                results[database, spec] = await database.execute(spec)

        # No more at once than there are workers, so other callers do not queue behind it all.
        await all_of(lane() for _ in range(min(self._limits.workers, len(remaining))))
        return results

    def _find(self, name: str) -> RegisteredDatabase:
        return self._served.find(name).database

    def _open(self, name: str, settings: DatabaseSettings) -> ServedDatabase:
        limits, pool = self._limits, self._side_pool
        database = RegisteredDatabase(
            name, settings, limits, self._pool, self._cache, self._folder.copies
        )
        index = ValueIndex(database, limits, pool, self._folder, self._builder)
        hints = HintFinder(database, index, pool, partial(self._run, database))
        return ServedDatabase(database, index, hints)

    def _spec(self, query: SandboxQuery) -> QuerySpec:
        limits = self._limits
        limits.enforce("sql_bytes", len(query.sql.encode()), "The SQL's size in bytes")
        limits.enforce("max_query_timeout_s", query.timeout_s, "The time limit in seconds")
        limits.enforce("max_rows", query.max_rows, "The number of rows asked for")
        return QuerySpec(
            sql=query.sql,
            explain=query.explain,
            mode=query.mode,
            timeout_s=query.timeout_s or min(limits.query_timeout_s, limits.max_query_timeout_s),
            max_rows=min(limits.rows, limits.max_rows)
            if query.max_rows is None
            else query.max_rows,
            result_bytes=limits.result_bytes,
            attributes=self._attributes(query.user),
        )

    def _attributes(self, user: User | None) -> str:
        self._limits.enforce_on_user(user := user or self._user)
        return json.dumps(user.attributes, sort_keys=True) if user else "{}"
