"""The sandbox that evaluation runs predictions in."""

import os
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

from marsql.configured_databases import ConfiguredDatabases
from marsql.own_files import OwnFiles
from marsql_core.settings.sections import Settings
from marsql_evaluation.execution import Testbed
from marsql_sandbox.sandbox import LocalSandbox


@asynccontextmanager
async def open_testbed(settings: Settings) -> AsyncIterator[Testbed]:
    databases = dict(settings.databases)
    configured, own = ConfiguredDatabases(settings), OwnFiles(settings)
    variants: dict[str, list[str]] = {}
    for name, database in settings.databases.items():
        path = Path(database.url.get_secret_value())
        # Spider's test suites lay more files beside NAME/NAME.sqlite.
        if path.suffix == ".sqlite" and path.stem == path.parent.name:
            for other in sorted(set(path.parent.glob("[!.]*.sqlite")) - {path}):
                if other not in own:
                    variants.setdefault(name, []).append(variant := f"{name}/{other.name}")
                    databases[variant] = configured.replacing(name, str(other), named=False)
    # With a core to itself, a query gets the time that the official scripts would give it.
    workers = min(settings.limits.workers, os.cpu_count() or 1)
    limits = settings.limits.model_copy(update={"workers": workers})
    async with aclosing(LocalSandbox(databases, limits, user=settings.user)) as sandbox:
        yield Testbed(sandbox, limits, variants)
