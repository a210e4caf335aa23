"""From a database's settings to where a worker finds it."""

import re
from pathlib import Path

from marsql_core.errors import InvalidDatabase
from marsql_core.settings import DatabaseSettings, Limits
from marsql_sandbox.worker.wire import Source

# One slash is enough, so that a mistyped URL is not shown, password and all, as a missing file.
_URL = re.compile(r"[A-Za-z][\w+:-]*:/")


def locate(name: str, settings: DatabaseSettings, limits: Limits) -> Source:
    location = settings.url.get_secret_value()
    file = _file_in(name, location) if _URL.match(location) else location
    path = Path(file).expanduser() if file.startswith("~/") else Path(file).absolute()
    return Source("sqlite", str(path), limits.result_bytes, limits.worker_memory_bytes)


def _file_in(name: str, location: str) -> str:
    # SQLAlchemy is slow to import, and a plain path does without it.
    from sqlalchemy import make_url
    from sqlalchemy.exc import ArgumentError

    fix = "Give a SQLite file's path, or sqlite:///PATH."
    try:
        url = make_url(location)
    except (ArgumentError, ValueError):
        raise InvalidDatabase(f"The URL of database {name!r} is malformed. {fix}") from None
    if (kind := url.get_backend_name()) != "sqlite":
        raise InvalidDatabase(f"Database {name!r} is {kind}, which is not supported. {fix}")
    if url.host or not url.database or url.database == ":memory:":
        raise InvalidDatabase(f"The URL of database {name!r} names no file. {fix}")
    return url.database.removeprefix("file:") if "uri" in url.query else url.database
