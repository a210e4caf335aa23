"""From a database's settings to where a worker finds it."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from marsql_core.contracts.errors import InvalidDatabase
from marsql_core.contracts.schema import Dialect
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.worker.wire import Source

# One slash is enough, so that a mistyped URL is not shown, password and all, as a missing file.
_URL = re.compile(r"[A-Za-z][\w+:-]*:/")
# `user:password@host`, a URL after other text, or the `key=value` pairs of libpq and ODBC.
_CONNECTION_STRING = re.compile(r":.*@|://|(^|[\s;?&])\w+\s*=", re.DOTALL)
_DUCKDB_SUFFIXES = (".duckdb", ".ddb")
_DIALECTS: dict[str, Dialect] = {
    "sqlite": "sqlite",
    "duckdb": "duckdb",
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
}
_DRIVER_AND_EXTRA = {
    "postgresql": ("psycopg", "postgres"),
    "mysql": ("pymysql", "mysql"),
    "duckdb": ("duckdb", "duckdb"),
}
_FORMS = (
    "Give a file's path, sqlite:///PATH, duckdb:///PATH, postgresql://USER:PASSWORD@HOST/NAME "
    "or mysql://USER:PASSWORD@HOST/NAME, with any @ in the password written as %40."
)


def locate(name: str, settings: DatabaseSettings, limits: Limits) -> Source:
    dialect, address = parse_location(name, settings.url.get_secret_value())
    if dialect in _DRIVER_AND_EXTRA:
        driver, extra = _DRIVER_AND_EXTRA[dialect]
        if find_spec(driver) is None:
            raise InvalidDatabase(
                f"Database {name!r} needs {driver}, which is not installed. "
                f'Install the `{extra}` extra: pip install "marsql[{extra}]".'
            )
    schemas = tuple(settings.schemas)
    return Source(dialect, address, limits.result_bytes, limits.worker_memory_bytes, schemas)


def parse_location(name: str, location: str, folder: Path = Path()) -> tuple[Dialect, str]:
    """The dialect, with a file's absolute path or a server's URL for our own driver."""
    location = location.strip()
    if _URL.match(location):
        dialect, address = _from_url(name, location, folder)
    elif may_hold_a_password(location, folder):
        raise _malformed(name)
    else:
        dialect = "duckdb" if location.lower().endswith(_DUCKDB_SUFFIXES) else "sqlite"
        address = _absolute(location, folder)
    if "\0" in address:
        raise _malformed(name)
    return dialect, address


def may_hold_a_password(path: str, folder: Path = Path()) -> bool:
    """It reads like a connection string and names no file, so no part of it may be shown."""
    # Unlike pathlib's, this test does not raise for a name that is too long.
    return bool(_CONNECTION_STRING.search(path)) and not os.path.lexists(_absolute(path, folder))


def _from_url(name: str, location: str, folder: Path) -> tuple[Dialect, str]:
    # SQLAlchemy is slow to import, and a plain path does without it.
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise _malformed(name) from None
    kind = url.get_backend_name()
    if (dialect := _DIALECTS.get(kind)) is None:
        raise InvalidDatabase(f"Database {name!r} is {kind}, which is not supported. {_FORMS}")
    if dialect in ("sqlite", "duckdb"):
        if url.host or not url.database or url.database == ":memory:":
            raise InvalidDatabase(f"The URL of database {name!r} names no file. {_FORMS}")
        file = url.database.removeprefix("file:") if "uri" in url.query else url.database
        return dialect, _absolute(file, folder)
    # The rest of a password that was cut at an @ would be shown as the name of a host.
    if re.search("://[^:/]*:[^@]*@.*@", location):
        raise _malformed(name)
    driver, _ = _DRIVER_AND_EXTRA[dialect]
    return dialect, url.set(drivername=f"{dialect}+{driver}").render_as_string(hide_password=False)


def _malformed(name: str) -> InvalidDatabase:
    return InvalidDatabase(f"The URL of database {name!r} is malformed. {_FORMS}")


def _absolute(file: str, folder: Path) -> str:
    return str(Path(file).expanduser() if file.startswith("~/") else (folder / file).absolute())
