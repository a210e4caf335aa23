"""From what a user types, as flags or as arguments, to Settings."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from marsql_core.errors import InputError
from marsql_core.settings import (
    DatabaseSettings,
    Settings,
    check_settings,
    merge,
    nest,
    read_settings,
)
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
    return check_settings(below, flags)


def _given(**values: Any) -> dict[str, Any]:
    if "" in values.values():
        raise InputError("A model, an engine's URL or a style was given, but is empty.")
    return {name: value for name, value in values.items() if value is not None}


def with_one_database(settings: Settings, db: str) -> tuple[Settings, str]:
    """Settings that hold only `db`, which is a configured name, a path or a URL; and its name."""
    name = db if db in settings.databases else _name_of(db)
    database = settings.databases.get(db) or DatabaseSettings(url=SecretStr(db))
    return settings.model_copy(update={"databases": {name: database}}), name


def with_databases(settings: Settings, specs: Iterable[str], folder: Path | None) -> Settings:
    """Add the databases in a folder, and those given as `NAME=DB` or a bare `DB`."""
    added: dict[str, DatabaseSettings] = {}
    for spec in specs:
        named = _NAMED.fullmatch(spec)
        name, db = named.groups() if named else (_name_of(spec), spec)
        if name in added:
            raise InputError(f"Two databases are named {name!r}; use --db NAME=DB for one.")
        added[name] = settings.databases.get(db) or _located(settings, name, db)
    found = {name: _located(settings, name, str(path)) for name, path in _find(folder).items()}
    return settings.model_copy(update={"databases": settings.databases | found | added})


def _located(settings: Settings, name: str, url: str) -> DatabaseSettings:
    """A flag says where a database is; what is configured under its name still applies."""
    known = settings.databases.get(name) or DatabaseSettings(url=SecretStr(url))
    return known.model_copy(update={"url": SecretStr(url)})


def _find(folder: Path | None) -> dict[str, Path]:
    if folder is None:
        return {}
    nested = [path for path in folder.glob("*/*.sqlite") if path.stem == path.parent.name]
    found = {path.stem: path for path in sorted([*folder.glob("[!.]*.sqlite"), *nested])}
    if not found:
        raise InputError(f"{folder} holds no NAME.sqlite or NAME/NAME.sqlite.")
    return found


def _name_of(db: str) -> str:
    if re.match(r"\s*[\w+:-]+://", db):
        # Only what follows the last `@` is looked at, so no part of a password becomes a name.
        db = db.partition("://")[2].rpartition("@")[2].partition("?")[0].partition("/")[2]
    stem = "" if may_hold_a_password(db) else Path(db.strip()).stem
    return stem or "database"
