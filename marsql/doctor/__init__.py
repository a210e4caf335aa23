"""Tries everything that the settings name, and says how to fix what does not work."""

import asyncio
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryFile

from marsql.doctor.databases import database_checks
from marsql.doctor.engines import engine_checks
from marsql.doctor.findings import Caution, Check, Finding, advising, run
from marsql.doctor.services import check_keys, check_server, service_checks
from marsql.doctor.store import check_store
from marsql.registries import REGISTRIES
from marsql_core.contracts.errors import InputError, SettingsError
from marsql_core.methods.choices import choose
from marsql_core.settings.sections import Settings

__all__ = ["Finding", "examine"]


async def examine(read_settings: Callable[[], Settings], server: str | None) -> list[Finding]:
    """The checks run side by side, and their findings keep one order."""
    try:
        with advising(SettingsError, "Correct it in the flags, MARSQL_* variables or marsql.toml."):
            settings = read_settings()
        choose(settings.pipeline)
    except InputError as error:
        return [Finding("settings", error)]
    found = await asyncio.gather(*(run(*check) for check in _checks(settings, server)))
    return [Finding("settings", "They are valid."), *(each for some in found for each in some)]


def _checks(settings: Settings, server: str | None) -> Iterator[tuple[str, Check]]:
    yield "home", _check_home(settings.home)
    if server is not None:
        yield "server", check_server(server, settings)
        return
    yield "plug-ins", _check_plugins()
    yield from database_checks(settings)
    yield from engine_checks(settings)
    yield from service_checks(settings)
    yield "store", check_store(settings)
    yield "keys", check_keys(settings)


async def _check_plugins() -> Check:
    for registry in REGISTRIES:
        for problem in registry.problems():
            yield Caution(str(problem))


async def _check_home(home: Path) -> Check:
    try:
        # The folder is made when it is first needed, and a check should leave nothing behind.
        nearest = next(folder for folder in (home, *home.parents) if folder.exists())
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        fix = "Set MARSQL_HOME to a folder that this user can write."
        yield Caution(f"Cannot write in {home} ({error.strerror}), as `marsql demo` does. {fix}")
    else:
        yield f"{home} is writable."
