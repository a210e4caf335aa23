"""The databases that a sandbox serves, which can change while it runs."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches
from typing import NamedTuple

from marsql_core.concurrency import all_of
from marsql_core.contracts.errors import BrokenPlugin, InputError, MarsqlError, UnknownDatabase
from marsql_core.http.context import request_id
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.database import RegisteredDatabase
from marsql_sandbox.hints.finder import HintFinder
from marsql_sandbox.values.index import ValueIndex

NAMES_SUGGESTED = 10
IDLE_CHECK_S = 0.5

log = logging.getLogger(__name__)


class ServedDatabase(NamedTuple):
    database: RegisteredDatabase
    values: ValueIndex
    hints: HintFinder

    async def aclose(self) -> None:
        await self.values.aclose()
        await self.database.aclose()


class ServedDatabases:
    def __init__(
        self,
        settings: Mapping[str, DatabaseSettings],
        limits: Limits,
        open_one: Callable[[str, DatabaseSettings], ServedDatabase],
    ) -> None:
        self._limits = limits
        self._open_one = open_one
        # Those whose plug-ins are broken are kept with the reason. The others are served.
        self._current, self.broken = self._open(settings)
        self._removed: dict[str, ServedDatabase] = {}
        self._begun: OrderedDict[tuple[str | None, str], None] = OrderedDict()
        """The latest questions, by their request's id and their database."""
        self._retiring: dict[asyncio.Task[None], ServedDatabase] = {}
        self._checks: list[asyncio.Task[None]] = []

    @property
    def databases(self) -> list[RegisteredDatabase]:
        return [served.database for served in self._current.values()]

    def find(self, name: str) -> ServedDatabase:
        if name in self._current:
            return self._current[name]
        if name in self.broken:
            raise BrokenPlugin(self.broken[name])
        if name in self._removed and (request_id.get(), name) in self._begun:
            return self._removed[name]
        nearest = get_close_matches(name[:100], self._current, NAMES_SUGGESTED, cutoff=0)
        others = len(self._current) - len(nearest)
        known = ", ".join(nearest) + (f" and {others:,} more" if others else "")
        raise UnknownDatabase(f"No database is named {name[:100]!r}. Known: {known or 'none'}.")

    def begin(self, name: str) -> ServedDatabase:
        """A question begins. Should its database be removed, it still has the time to end."""
        served = self.find(name)
        if request := request_id.get():
            self._begun[request, name] = None
            if len(self._begun) > self._limits.requests:
                self._begun.popitem(last=False)
        return served

    async def verify(self) -> None:
        await self._verify(self.databases, self.broken)

    async def replace(self, settings: Mapping[str, DatabaseSettings]) -> None:
        """All at once, or not at all if `verify` would raise. What is unchanged stays warm."""
        kept = {n: s for n, s in self._current.items() if s.database.settings == settings.get(n)}
        new, broken = self._open({name: s for name, s in settings.items() if name not in kept})
        try:
            await self._verify([served.database for served in new.values()], broken)
        except BaseException:
            for served in new.values():
                self._retire(served, 0)
            raise
        for name in self._current.keys() - kept.keys():
            self._retire(self._current[name], self._limits.drain_s)
            if name not in settings:
                self._removed[name] = self._current[name]
        self._current, self.broken = dict(sorted((kept | new).items())), broken

    async def aclose(self) -> None:
        every = [*self._current.values(), *self._retiring.values()]
        for task in [*self._checks, *self._retiring]:
            task.cancel()
        await asyncio.gather(*(served.aclose() for served in every))

    def _open(
        self, settings: Mapping[str, DatabaseSettings]
    ) -> tuple[dict[str, ServedDatabase], dict[str, str]]:
        opened, broken = {}, {}
        for name, each in sorted(settings.items()):
            try:
                opened[name] = self._open_one(name, each)
            except BrokenPlugin as error:
                broken[name] = str(error)
        return opened, broken

    async def _verify(
        self, databases: Collection[RegisteredDatabase], broken: Mapping[str, str]
    ) -> None:
        """Servers are checked in the background, so that a dead one holds up nothing.

        One with row rules is waited for, since a faulty rule must be an error.
        """

        def is_awaited(database: RegisteredDatabase) -> bool:
            return not database.source.is_server or bool(database.settings.rows)

        async def check(database: RegisteredDatabase) -> None:
            try:
                await database.verify()
            except MarsqlError as error:
                is_fatal = isinstance(error, InputError) and not isinstance(error, BrokenPlugin)
                if is_fatal and is_awaited(database):
                    raise
                log.warning("%s", error)

        for name, why in broken.items():
            log.warning("Database %r: %s", name, why)
        await all_of(map(check, filter(is_awaited, databases)))
        self._checks = [task for task in self._checks if not task.done()]
        self._checks += [asyncio.create_task(check(d)) for d in databases if not is_awaited(d)]

    def _retire(self, served: ServedDatabase, after_s: float) -> None:
        async def close() -> None:
            await asyncio.sleep(after_s)
            if self._removed.get(served.database.name) is served:
                del self._removed[served.database.name]
            while served.database.queue.admitted:  # noqa: ASYNC110
                await asyncio.sleep(IDLE_CHECK_S)
            await served.aclose()

        self._retiring[task := asyncio.create_task(close())] = served
        task.add_done_callback(self._retiring.pop)
