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
from marsql_sandbox.values.places import text_places
from marsql_sandbox.values.shelf import Shelf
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
class _Edition:
    """The index under one set of rules and columns. No edition ever stands in for another."""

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
        shelf: Shelf,
        builder: Builder,
    ) -> None:
        self._database = database
        self._limits = limits
        self._pool = pool
        self._shelf = shelf
        self._builder = builder
        self._name = _digest(database.name, database.source.address)
        self._edition: _Edition | None = None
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
            edition = await self._current()
            if edition.work and (wait_s := edition.awaited_until - time.monotonic()) > 0:
                await asyncio.wait([edition.work], timeout=min(wait_s, patience_s))
            path, building = edition.path, edition.building
            if path is None:
                break
            try:
                return await self._pool.run(LOOKUP_S, job, path, *arguments), building
            except Damaged as error:
                log.warning("The value index of %r is built anew: %s", self._database.name, error)
                if edition.path and not edition.building:
                    edition.path, edition.stamp = None, None
                    self._start(edition, from_cache=False)
            except (OutOfTime, WorkerLost, MemoryError) as error:
                log.warning("A search for values in %r failed: %r", self._database.name, error)
                break
        return [], edition.building

    async def aclose(self) -> None:
        if self._edition and (work := self._edition.work):
            work.cancel()
            await asyncio.wait([work])

    async def _forget(self) -> None:
        """Values that were cached while they were allowed do not stay on the disk."""
        if not self._forgotten:
            self._forgotten = True
            await asyncio.to_thread(self._shelf.clear, self._name)

    async def _current(self) -> _Edition:
        """The edition for the schema as it is now, with a build under way if one is due."""
        schema, structure = await self._database.schema(), await self._structure()
        async with self._naming:
            edition = self._edition
            if not edition or edition.schema is not schema or edition.structure != structure:
                name = await asyncio.to_thread(self._edition_name, schema, structure)
                if not edition or edition.name != name:
                    await self.aclose()
                    edition = self._edition = _Edition(name, schema, structure)
                    self._start(edition, from_cache=True)
                edition.schema = schema
        if await self._is_due(edition) and edition is self._edition and not edition.building:
            self._start(edition, from_cache=False)
        return edition

    async def _structure(self) -> str | None:
        """Visible columns can come to show hidden data: a view is replaced, two swap names."""
        return await self._database.structure() if self._database.settings.hide else None

    def _edition_name(self, schema: Schema, structure: str | None) -> str:
        limits, settings = self._limits, self._database.settings
        bounds = limits.index_values, limits.index_column_values, limits.index_value_characters
        rules = sorted(settings.hide), structure
        return _digest(FORMAT, bounds, limits.index_read_s, rules, text_places(schema))

    async def _is_due(self, edition: _Edition) -> bool:
        if edition.building or time.monotonic() < edition.rests_until:
            return False
        if edition.stamp is None:
            return True
        return not self._database.settings.unchanging and await self._is_stale(edition)

    async def _is_stale(self, edition: _Edition) -> bool:
        """A server does not tell when its rows change, so there it goes by age alone.

        A file does, but not which rows, so the more there is to read again the longer that waits.
        """
        if (stamp := edition.stamp) is None or not stamp.revision:
            return True
        age_s, most_s = abs(time.time() - stamp.started), self._limits.index_age_s
        if self._database.source.is_server:
            return age_s > most_s
        if age_s < min(most_s, REST_S * _size(edition)):
            return False
        return stamp.revision != (await self._database.survey()).revision

    def _start(self, edition: _Edition, from_cache: bool) -> None:
        if edition.path is None:
            edition.awaited_until = time.monotonic() + self._limits.index_wait_s
        edition.work = asyncio.create_task(self._renew(edition, from_cache))

    async def _renew(self, edition: _Edition, from_cache: bool) -> None:
        began = time.monotonic()
        try:
            if from_cache and await self._adopt(edition):
                return
            try:
                await self._build(edition)
            except OSError as error:
                if not self._shelf.lasting:
                    raise
                self._shelf.give_up_cache(error)
                await self._build(edition)
        except Exception as error:  # no one waits for this, and it is tried again after the rest
            log.warning("The values of %r were not indexed: %r", self._database.name, error)
        rest_s = REST_PER_SECOND_BUILT * (time.monotonic() - began)
        edition.rests_until = time.monotonic() + max(rest_s, self._limits.index_rest_s)

    async def _adopt(self, edition: _Edition) -> bool:
        """Serve a cached file if there is one, and say whether that is up to date."""
        path = self._shelf.path(self._name, edition.name)
        with suppress(Damaged):
            edition.stamp = await self._pool.run(LOOKUP_S, read_stamp, path)
            edition.path = path
            with suppress(OSError):
                path.touch(0o600)  # in use, so not to be swept
        await asyncio.to_thread(self._shelf.clear, self._name, but=path)
        return not await self._is_stale(edition)

    async def _build(self, edition: _Edition) -> None:
        places = await asyncio.to_thread(text_places, edition.schema)
        with self._shelf.draft() as draft:
            path, spool = self._shelf.path(self._name, edition.name), Path(draft, "spool")
            files = self._builder.build(self._database, places, spool, path, not edition.path)
            async with aclosing(files):
                async for stamp in files:
                    if await self._structure() != edition.structure:  # it changed as it was read
                        edition.path = edition.stamp = None
                        path.unlink(missing_ok=True)
                        return
                    edition.path, edition.stamp = path, stamp


def _size(edition: _Edition) -> int:
    """In units that each take about a second to build."""
    size = len(edition.schema.tables) // TABLES_A_REST
    with suppress(OSError):
        size += edition.path.stat().st_size // BYTES_A_REST if edition.path else 0
    return size


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()
