"""From what a user types, as flags or as arguments, to Settings."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from marsql.configured_databases import ConfiguredDatabases
from marsql.own_files import OwnFiles
from marsql_core.contracts.errors import InputError
from marsql_core.settings.loading import check_settings, merge, nest, read_settings, settings_file
from marsql_core.settings.sections import DatabaseSettings, FileSettings, Settings
from marsql_sandbox.sources import may_hold_a_password

_NAMED = re.compile(r"([\w. -]+)=(.+)", re.DOTALL)


def configure(
    config: Path | None = None,
    assignments: Mapping[str, Any] | None = None,
    *,
    model: str | None = None,
    engine_url: str | None = None,
    style: str | None = None,
    **pipeline: Any,
) -> Settings:
    """Arguments over `assignments` (dotted names), over the variables, over the file.

    `model`, `engine_url` and `style` apply to every engine, so they reach every agent.
    """
    below = merge(
        read_settings(config),
        *(nest(name.split("."), value) for name, value in (assignments or {}).items()),
    )
    engine = _given(model=model, urls=engine_url, style=style)
    names = ["default", *check_settings(below).engines]
    flags = {"engines": dict.fromkeys(names, engine), "pipeline": _given(**pipeline)}
    return check_settings(below, flags).read_from(settings_file(config))


def _given(**values: Any) -> dict[str, Any]:
    if "" in values.values():
        raise InputError("A model, an engine's URL or a style was given, but is empty.")
    return {name: value for name, value in values.items() if value is not None}


def with_one_database(settings: Settings, db: str) -> tuple[Settings, str]:
    """Settings that hold only `db`, which is a configured name, a path or a URL; and its name."""
    name = db if db in settings.databases else _name_of(db)
    database = settings.databases.get(db) or ConfiguredDatabases(settings).bare(name, db)
    database = _with_file_defaults(OwnFiles(settings).kept_out_of(name, database), settings)
    return settings.model_copy(update={"databases": {name: database}}), name


def with_databases(settings: Settings, specs: Iterable[str], folder: Path | None) -> Settings:
    """Add the databases in a folder, and those given as `NAME=DB` or a bare `DB`."""
    configured, own = ConfiguredDatabases(settings), OwnFiles(settings)
    added: dict[str, DatabaseSettings] = {}
    for spec in specs:
        named = _NAMED.fullmatch(spec)
        name, db = named.groups() if named else (_name_of(spec), spec)
        if name in added:
            raise InputError(f"Two databases are named {name!r}; use --db NAME=DB for one.")
        added[name] = settings.databases.get(db) or configured.replacing(name, db, bool(named))
    found = {
        name: configured.replacing(name, path, named=name in configured.at(path))
        for name, path in _find(folder, own).items()
        if name not in added
    }
    every = settings.databases | found | added
    databases = {
        name: _with_file_defaults(own.kept_out_of(name, database), settings)
        for name, database in every.items()
    }
    return settings.model_copy(update={"databases": databases})


def _with_file_defaults(database: DatabaseSettings, settings: Settings) -> DatabaseSettings:
    layers = (each.files.model_dump(exclude_none=True) for each in (settings, database))
    return database.model_copy(update={"files": FileSettings(**merge(*layers))})


def _find(folder: Path | None, own: OwnFiles) -> dict[str, str]:
    if folder is None:
        return {}
    nested = [path for path in folder.glob("*/*.sqlite") if path.stem == path.parent.name]
    paths = sorted([*folder.glob("[!.]*.sqlite"), *nested])
    if found := {path.stem: str(path) for path in paths if path not in own}:
        return found
    but = " but marsql's own files, which are never served" if paths else ""
    raise InputError(f"{folder} holds no NAME.sqlite or NAME/NAME.sqlite{but}.")


def _name_of(db: str) -> str:
    if re.match(r"\s*[\w+:-]+://", db):
        # Only what follows the last `@` is looked at, so no part of a password becomes a name.
        db = db.partition("://")[2].rpartition("@")[2].partition("?")[0].partition("/")[2]
    path = Path(db.strip() or "/")
    stem = (
        ""
        if may_hold_a_password(db)
        else (path.resolve() if path.name in ("", "..") else path).stem
    )
    return stem or "database"
