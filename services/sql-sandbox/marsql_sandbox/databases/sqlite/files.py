"""Opening a database file so that nothing can be written."""

import os
import sqlite3
from contextlib import ExitStack
from pathlib import Path

from marsql_sandbox.databases.files import FileStamp, log_stamp
from marsql_sandbox.worker.wire import DataSource

BUSY_WAIT_S = 0.1


def wal_stamp(path: Path) -> FileStamp | None:
    return log_stamp(Path(f"{path.resolve()}-wal"))


def open_read_only(source: DataSource) -> tuple[sqlite3.Connection, bool]:
    """A connection, and whether the database is in WAL mode."""
    path = Path(source.address).resolve()
    try:
        return _open(f"{path.as_uri()}?mode=ro", source)
    except sqlite3.OperationalError as error:
        cannot_make_log = error.sqlite_errorname in ("SQLITE_READONLY_DIRECTORY", "SQLITE_CANTOPEN")
        if not cannot_make_log or os.access(path.parent, os.W_OK) or wal_stamp(path):
            raise
    # Reading in WAL mode needs a log, which a read-only folder cannot take. With no log, the
    # file holds every commit, so it can be read as it is for the length of one job.
    connection, _ = _open(f"{path.as_uri()}?mode=ro&immutable=1", source)
    return connection, True


def connect(uri: str) -> sqlite3.Connection:
    # A cached statement would skip the authorizer, and a cached EXPLAIN can go stale.
    return sqlite3.connect(
        uri, uri=True, timeout=BUSY_WAIT_S, isolation_level=None, cached_statements=0
    )


def confine(connection: sqlite3.Connection, source: DataSource) -> None:
    """From here on it writes nothing, attaches nothing and keeps to the source's bounds."""
    connection.execute("PRAGMA query_only = ON")
    # Sorts stay under the heap limit, where temporary files could fill a disk.
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute(f"PRAGMA hard_heap_limit = {source.memory_bytes // 2}")
    # The schema is read before the limit on length is set, which its statements may be over.
    connection.execute("SELECT 1 FROM sqlite_master LIMIT 0")
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, min(source.value_bytes, 2**31 - 1))


def _open(uri: str, source: DataSource) -> tuple[sqlite3.Connection, bool]:
    connection = connect(uri)
    with ExitStack() as on_failure:
        on_failure.callback(connection.close)
        connection.text_factory = lambda stored: stored.decode(errors="replace")
        confine(connection, source)
        [(journal_mode,)] = connection.execute("PRAGMA journal_mode")
        on_failure.pop_all()
    return connection, journal_mode == "wal"
