"""Opens each database as the sandbox would."""

import asyncio
from collections.abc import Iterator
from contextlib import aclosing

from marsql.doctor.findings import Caution, Check, advising
from marsql_core.contracts.errors import DatabaseUnavailable, InvalidDatabase, SettingsError
from marsql_core.settings.sections import Settings
from marsql_sandbox.sandbox import LocalSandbox


def database_checks(settings: Settings) -> Iterator[tuple[str, Check]]:
    if not settings.databases and not settings.services.sandbox:
        yield "databases", _none()
    workers = asyncio.Semaphore(settings.limits.workers)
    for name in sorted(settings.databases):
        yield f"database {name}", _check(name, settings, workers)


async def _none() -> Check:
    yield Caution("None is configured. Give --db NAME=DB or --db-dir DIR, or add [databases.NAME].")


async def _check(name: str, settings: Settings, workers: asyncio.Semaphore) -> Check:
    database = settings.databases[name]
    # A sandbox for each, since one malformed URL keeps a whole sandbox from being built.
    async with workers, aclosing(LocalSandbox({name: database}, settings.limits)) as sandbox:
        with (
            advising(InvalidDatabase, f"Correct --db or databases.{name}.url."),
            advising(DatabaseUnavailable, f"Check that it runs, and databases.{name}.url."),
        ):
            survey = await sandbox.survey(name)
        if survey.tables:
            yield f"It opens, and has {survey.tables:,} table{'s' * (survey.tables > 1)}."
        else:
            yield Caution(f"It has no tables. Check databases.{name}.url and `schemas`.")
        if survey.can_write:
            yield Caution("Its account can write. Use a read-only one: see docs/how-to/connect.md.")
        if database.has_rules:
            with advising(SettingsError, "Correct the rule: see docs/reference/access.md."):
                await sandbox.schema(name)
            kinds = ["`hide`"] * bool(database.hide) + ["row"] * bool(database.rows)
            yield f"Its {' and '.join(kinds)} rules apply."
