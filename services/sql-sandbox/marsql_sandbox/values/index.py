"""One database's value index: made when it is first asked, and kept up to date by being asked."""

import asyncio
import logging
import math
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from marsql_core.contracts.schema import Schema
from marsql_core.settings.sections import Limits
from marsql_sandbox.database import REST_S, TABLES_A_REST, RegisteredDatabase
from marsql_sandbox.pool import Pool
from marsql_sandbox.process import WorkerLost
from marsql_sandbox.values.building import Builder
from marsql_sandbox.values.folder import IndexFolder
from marsql_sandbox.values.places import text_places
from marsql_sandbox.worker.index.file import FORMAT, Damaged, Stamp, read_stamp
from marsql_sandbox.worker.wire import OutOfTime

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

LOOKUP_S = 10.0
BYTES_A_REST = 2**21
REST_PER_SECOND_BUILT = 10
"""However busy a database is, indexing it takes a tenth of the time at most."""

log = logging.getLogger(__name__)


@dataclass(eq=False)
class _IndexVersion:
    """The index under one set of rules and columns. No version ever stands in for another."""

    name: str
    schema: Schema
    structure: str | None
    path: Path | None = None
    stamp: Stamp | None = None
    work: asyncio.Task[None] | None = None
    awaited_until: float = 0.0
    rests_until: float = 0.0

    @property
    def building(self) -> bool:
        return self.work is not None and not self.work.done()


class ValueIndex:
    def __init__(
        self,
        database: RegisteredDatabase,
        limits: Limits,
        pool: Pool,
        folder: IndexFolder,
        builder: Builder,
    ) -> None:
        self._database = database
        self._limits = limits
        self._pool = pool
        self._folder = folder
        self._builder = builder
        self._name = _digest(database.name, database.source.address)
        self._version: _IndexVersion | None = None
        self._forgotten = False
        self._naming = asyncio.Lock()

    async def ask(
        self,
        job: Callable[[Path, *Arguments], list[T]],
        *arguments: *Arguments,
        patience_s: float = math.inf,
    ) -> tuple[list[T], bool]:
        """What a job finds in the index's file, and whether a better file was being built."""
        if not self._database.settings.example_values:
            await self._forget()
            return [], False
        for _ in range(2):
            version = await self._current()
            if version.work and (wait_s := version.awaited_until - time.monotonic()) > 0:
                await asyncio.wait([version.work], timeout=min(wait_s, patience_s))
            path, building = version.path, version.building
            if path is None:
                break
            try:
                return await self._pool.run(LOOKUP_S, job, path, *arguments), building
            except Damaged as error:
                log.warning("The value index of %r is built anew: %s", self._database.name, error)
                if version.path and not version.building:
                    version.path, version.stamp = None, None
                    self._start(version, from_cache=False)
            except (OutOfTime, WorkerLost, MemoryError) as error:
                log.warning("A search for values in %r failed: %r", self._database.name, error)
                break
        return [], version.building

    async def aclose(self) -> None:
        if self._version and (work := self._version.work):
            work.cancel()
            await asyncio.wait([work])

    async def _forget(self) -> None:
        """Values that were cached while they were allowed do not stay on the disk."""
        if not self._forgotten:
            self._forgotten = True
            await asyncio.to_thread(self._folder.clear, self._name)

    async def _current(self) -> _IndexVersion:
        """The version for the schema as it is now, with a build under way if one is due."""
        schema, structure = await self._database.schema(), await self._structure()
        async with self._naming:
            version = self._version
            if not version or version.schema is not schema or version.structure != structure:
                name = await asyncio.to_thread(self._version_name, schema, structure)
                if not version or version.name != name:
                    await self.aclose()
                    version = self._version = _IndexVersion(name, schema, structure)
                    self._start(version, from_cache=True)
                version.schema = schema
        if await self._is_due(version) and version is self._version and not version.building:
            self._start(version, from_cache=False)
        return version

    async def _structure(self) -> str | None:
        """Visible columns can come to show hidden data: a view is replaced, two swap names."""
        return await self._database.structure() if self._database.has_rules else None

    def _version_name(self, schema: Schema, structure: str | None) -> str:
        limits, settings = self._limits, self._database.settings
        bounds = limits.index_values, limits.index_column_values, limits.index_value_characters
        rules = sorted(settings.hide), structure
        return _digest(FORMAT, bounds, limits.index_read_s, rules, text_places(schema))

    async def _is_due(self, version: _IndexVersion) -> bool:
        if version.building or time.monotonic() < version.rests_until:
            return False
        if version.stamp is None:
            return True
        return not self._database.settings.unchanging and await self._is_stale(version)

    async def _is_stale(self, version: _IndexVersion) -> bool:
        """A server does not tell when its rows change, so there it goes by age alone.

        A file does, but not which rows, so the more there is to read again the longer that waits.
        """
        if (stamp := version.stamp) is None or not stamp.revision:
            return True
        age_s, most_s = abs(time.time() - stamp.started), self._limits.index_age_s
        if self._database.source.is_server:
            return age_s > most_s
        if age_s < min(most_s, REST_S * _size(version)):
            return False
        return stamp.revision != (await self._database.survey()).revision

    def _start(self, version: _IndexVersion, from_cache: bool) -> None:
        if version.path is None:
            version.awaited_until = time.monotonic() + self._limits.index_wait_s
        version.work = asyncio.create_task(self._renew(version, from_cache))

    async def _renew(self, version: _IndexVersion, from_cache: bool) -> None:
        began = time.monotonic()
        try:
            if from_cache and await self._adopt(version):
                return
            try:
                await self._build(version)
            except OSError as error:
                if not self._folder.lasting:
                    raise
                self._folder.give_up_cache(error)
                await self._build(version)
        except Exception as error:  # no one waits for this, and it is tried again after the rest
            log.warning("The values of %r were not indexed: %r", self._database.name, error)
        rest_s = REST_PER_SECOND_BUILT * (time.monotonic() - began)
        version.rests_until = time.monotonic() + max(rest_s, self._limits.index_rest_s)

    async def _adopt(self, version: _IndexVersion) -> bool:
        """Serve a cached file if there is one, and say whether that is up to date."""
        path = self._folder.path(self._name, version.name)
        with suppress(Damaged):
            version.stamp = await self._pool.run(LOOKUP_S, read_stamp, path)
            version.path = path
            with suppress(OSError):
                path.touch(0o600)  # in use, so not to be swept
        await asyncio.to_thread(self._folder.clear, self._name, but=path)
        return not await self._is_stale(version)

    async def _build(self, version: _IndexVersion) -> None:
        places = await asyncio.to_thread(text_places, version.schema)
        with self._folder.draft() as draft:
            path, spool = self._folder.path(self._name, version.name), Path(draft, "spool")
            files = self._builder.build(self._database, places, spool, path, not version.path)
            async with aclosing(files):
                async for stamp in files:
                    if await self._structure() != version.structure:  # it changed as it was read
                        version.path = version.stamp = None
                        path.unlink(missing_ok=True)
                        return
                    version.path, version.stamp = path, stamp


def _size(version: _IndexVersion) -> int:
    """In units that each take about a second to build."""
    size = len(version.schema.tables) // TABLES_A_REST
    with suppress(OSError):
        size += version.path.stat().st_size // BYTES_A_REST if version.path else 0
    return size


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()
