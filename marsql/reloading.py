"""Takes up changed keys, databases and rules while a service runs."""

import asyncio
import logging
import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from prometheus_client import Counter, Gauge

from marsql_core.contracts.errors import MarsqlError, SettingsError
from marsql_core.http.auth import Authenticator
from marsql_core.settings.sections import KeySettings, Settings

POLL_S = 0.5
REVOKE_AFTER_S = 2.0
"""A revoked key waits no longer than this for the databases of the same change to be checked."""
RELOADED = {"api_key", "keys", "databases"}

RELOADS = Counter("marsql_reloads", "Reloads: `applied` or `refused`", ["service", "outcome"])
REFUSED = Gauge("marsql_settings_refused", "1 while the last reload was refused", ["service"])

log = logging.getLogger(__name__)


class SettingsSource(NamedTuple):
    read: Callable[[], Settings]
    files: Callable[[], list[Path]]
    """The settings file, and the secrets' files that it names now."""


@dataclass
class Reloader:
    service: str
    source: SettingsSource
    started_with: Settings
    auth: Authenticator
    keys_in: Callable[[Settings], dict[str, KeySettings]]
    take_databases: Callable[[Settings], Awaitable[None]]
    problems: list[str] = field(default_factory=list)
    """Why the settings in force are not those in the file, for `/readyz`."""
    _file: Path | None = field(init=False)
    _in_force: Settings = field(init=False)

    def __post_init__(self) -> None:
        self._file = next((path for path in self.source.files()[:1] if path.is_file()), None)
        self._in_force = self.started_with

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        asked = asyncio.Event()
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, asked.set)
        REFUSED.labels(self.service).set(0)
        for outcome in "applied", "refused":
            RELOADS.labels(self.service, outcome)
        asked.set()  # the file may have changed while a model was loading
        watching = asyncio.create_task(self._watch(asked))
        try:
            yield
        finally:
            watching.cancel()

    async def reload(self) -> None:
        try:
            settings = await asyncio.to_thread(self._read)
            await self._apply(settings)
        except Exception as error:
            known = isinstance(error, MarsqlError)
            cause = str(error) if known else "The service's log has the cause."
            self.problems[:] = [f"The new settings were refused, and the old ones hold. {cause}"]
            log.error("%s", self.problems[0], exc_info=not known)
        else:
            self.problems.clear()
            self._report(settings)
        RELOADS.labels(self.service, "refused" if self.problems else "applied").inc()
        REFUSED.labels(self.service).set(len(self.problems))

    def _read(self) -> Settings:
        """No file, or an empty one, is valid at the start. Later it is more likely a mishap."""
        if self._file and not self._file.exists():
            raise SettingsError(f"{self._file} is gone.")
        settings = self.source.read()
        if self._file and _lifted(self._in_force, settings) and not self._file.read_bytes().strip():
            raise SettingsError(f"{self._file} is empty, which would lift the access rules.")
        return settings

    async def _watch(self, asked: asyncio.Event) -> None:
        """A file counts once it has stood still for one poll, since half of it may be valid too."""
        files: list[Path] = []
        seen = loaded = _contents(files)
        reloading = asyncio.create_task(asyncio.sleep(0))
        try:
            while True:
                await asyncio.sleep(POLL_S)
                before, seen = seen, await asyncio.to_thread(_contents, files)
                if seen != before or not files:
                    files = await asyncio.to_thread(self.source.files)
                elif seen != loaded or asked.is_set():
                    asked.clear()
                    reloading.cancel()  # which may be waiting for a dead server
                    loaded, reloading = seen, asyncio.create_task(self.reload())
        finally:
            reloading.cancel()

    async def _apply(self, settings: Settings) -> None:
        """New keys come after new rules, so that none is ever served without its rules."""
        old, new = self.auth.keys, self.keys_in(settings)
        secrets = {key.secret for key in new.values()}
        unrevoked = {name: key for name, key in old.items() if key.secret in secrets}
        soon = asyncio.get_running_loop().call_later(REVOKE_AFTER_S, self.auth.replace, unrevoked)
        try:
            await self.take_databases(settings)
        finally:
            soon.cancel()
        self.auth.replace(new)

    def _report(self, settings: Settings) -> None:
        log.info("settings loaded", extra={"fields": {"keys": len(self.auth.keys)}})
        if lifted := _lifted(self._in_force, settings):
            log.warning("These no longer have an access rule: %s", ", ".join(lifted))
        self._in_force = settings
        if not (self.auth.keys or self.auth.is_open):
            log.warning("No key is left, so no one is let in. A restart would let everyone in.")
        others = [name for name in Settings.model_fields if name not in RELOADED]
        if changed := [n for n in others if getattr(settings, n) != getattr(self.started_with, n)]:
            log.warning("These settings take effect at the next start: %s", ", ".join(changed))


def _lifted(old: Settings, new: Settings) -> list[str]:
    return [
        f"{name}.{target}"
        for name, before in old.databases.items()
        if (after := new.databases.get(name))
        for target in sorted({*before.hide, *before.rows} - {*after.hide, *after.rows})
    ]


def _contents(files: list[Path]) -> dict[Path, bytes]:
    """Not their times, which a mounted secret or a copy may leave as they were."""
    contents = {}
    for path in files:
        with suppress(OSError):
            if path.is_file():  # a pipe can be read only once
                contents[path] = path.read_bytes()
    return contents
