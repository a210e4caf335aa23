"""From a database's settings to where a worker finds it."""

import json
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from marsql_core.contracts.errors import BrokenPlugin, InputError, InvalidDatabase
from marsql_core.registry import Registry, names
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.databases.kind import DatabaseKind, KindReference
from marsql_sandbox.worker.wire import DataSource

# One slash is enough, so that a mistyped URL is not shown, password and all, as a missing file.
_URL = re.compile(r"[A-Za-z][\w+:-]*:/")
# `user:password@host`, a URL after other text, or the `key=value` pairs of libpq and ODBC.
_CONNECTION_STRING = re.compile(r":.*@|://|(^|[\s;?&])\w+\s*=", re.DOTALL)


DATABASES = Registry[DatabaseKind]("databases", DatabaseKind)
DEFAULT_KIND = "sqlite"
"""Of a file that no kind takes for its own."""


def locate(
    name: str, settings: DatabaseSettings, limits: Limits, cache: Callable[[], Path] | None = None
) -> DataSource:
    dialect, address = parse_location(name, settings.url.get_secret_value())
    kind, point = DATABASES[dialect], DATABASES.entry_point(dialect)
    if kind.driver and find_spec(kind.driver) is None:
        extra = f' Install the `{kind.extra}` extra: pip install "marsql[{kind.extra}]".'
        missing = f"Database {name!r} needs {kind.driver}, which is not installed."
        raise InvalidDatabase(missing + extra * bool(kind.extra))
    paths = () if DATABASES.is_ours(dialect) else tuple(map(os.path.abspath, sys.path))
    reference = KindReference(dialect, f"{point.module}:{point.attr}", paths)
    return DataSource(
        reference,
        address,
        limits.result_bytes,
        limits.worker_memory_bytes,
        tuple(settings.schemas),
        json.dumps(kind.options(settings, limits)),
        str(cache()) if cache and kind.loads_ahead else "",
    )


def parse_location(name: str, location: str, folder: Path = Path()) -> tuple[str, str]:
    """The dialect, with a file's absolute path or a server's URL for our own driver."""
    location = location.strip()
    if _URL.match(location):
        dialect, address = _from_url(name, location, folder)
    elif may_hold_a_password(location, folder):
        raise _malformed(name)
    else:
        address = _absolute(location, folder)
        dialect = _first_kind(lambda kind: kind.opens(Path(address))) or DEFAULT_KIND
    if "\0" in address:
        raise _malformed(name)
    return dialect, address


def may_hold_a_password(path: str, folder: Path = Path()) -> bool:
    """It reads like a connection string and names no file, so no part of it may be shown."""
    # Unlike pathlib's, this test does not raise for a name that is too long.
    return bool(_CONNECTION_STRING.search(path)) and not os.path.lexists(_absolute(path, folder))


def unopened(why: str) -> InputError:
    """For a database that no kind takes for its own. A broken plug-in cannot say if it would."""
    broken = " ".join(map(str, DATABASES.problems()))
    return (
        BrokenPlugin(f"{why} It may need a plug-in. {broken}") if broken else InvalidDatabase(why)
    )


def _from_url(name: str, location: str, folder: Path) -> tuple[str, str]:
    # SQLAlchemy is slow to import, and a plain path does without it.
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise _malformed(name) from None
    scheme = url.get_backend_name()
    dialect = scheme if scheme in names("databases") else _first_kind(lambda k: scheme in k.schemes)
    if dialect is None:
        raise unopened(f"Database {name!r} is {scheme}, which is not supported. {_forms()}")
    if not (kind := DATABASES[dialect]).is_server:
        if url.host or not url.database or url.database == ":memory:":
            raise InvalidDatabase(f"The URL of database {name!r} names no file. {_forms()}")
        file = url.database.removeprefix("file:") if "uri" in url.query else url.database
        return dialect, _absolute(file, folder)
    # The rest of a password that was cut at an @ would be shown as the name of a host.
    if re.search("://[^:/]*:[^@]*@.*@", location):
        raise _malformed(name)
    url = url.set(drivername=kind.driver_scheme or url.drivername)
    return dialect, url.render_as_string(hide_password=False)


def _first_kind(fits: Callable[[DatabaseKind], bool]) -> str | None:
    """Ours come first, so that no plug-in is imported for their sake, or takes their place."""
    for name in sorted(names("databases"), key=lambda name: not DATABASES.is_ours(name)):
        with suppress(BrokenPlugin), DATABASES.blaming(name):
            if fits(DATABASES[name]):
                return name
    return None


def _forms() -> str:
    *others, last = (
        f"{name}://USER:PASSWORD@HOST/NAME" if kind.is_server else f"{name}:///PATH"
        for name, kind in sorted(DATABASES.working().items(), key=lambda each: each[1].is_server)
    )
    forms = f"{', '.join(others)} or {last}"
    return f"Give a file's path, {forms}, with any @ in the password written as %40."


def _malformed(name: str) -> InvalidDatabase:
    return InvalidDatabase(f"The URL of database {name!r} is malformed. {_forms()}")


def _absolute(file: str, folder: Path) -> str:
    return str(Path(file).expanduser() if file.startswith("~/") else (folder / file).absolute())
