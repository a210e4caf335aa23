"""A store in a SQLite file, which someone may delete or replace while it is in use."""

import fcntl
import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa

from marsql_core.contracts.errors import StoreUnavailable

_PROGRESS = """
    SELECT (SELECT CAST(version_num AS INTEGER) FROM marsql_version), total(seq)
    FROM sqlite_sequence
"""
"""The format, and how many rows were ever added. In one store, neither goes back."""

log = logging.getLogger(__name__)


class Loss(NamedTuple):
    """The file that held the store is no longer there."""

    noticed_at: datetime
    message: str


class StoreFile:
    """No connection outlasts its transaction.

    One that did would go on writing to a deleted file, and would keep a write-ahead log that
    SQLite then applies to whichever file takes the name.
    """

    def __init__(
        self, path: Path, timeout_s: float, migrate: Callable[[sa.Connection], None]
    ) -> None:
        self.loss: Loss | None = None
        self._path = path
        self._timeout_s = timeout_s
        self._migrate = migrate
        self._engine = sa.create_engine(
            "sqlite://", creator=self._open, poolclass=sa.NullPool, hide_parameters=True
        )
        self._adopted: tuple[int, int] | None = None
        """The device and inode of the file that was migrated."""
        self._progress = (0, 0)
        self._users = 0
        self._idle = threading.Condition()

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        """Raises at the end if the file has gone meanwhile, so no lost write is acknowledged."""
        with self._in_use(), self._engine.connect() as connection:
            try:
                self._follow_progress(connection)
                yield connection
                self._follow_progress(connection)
            finally:
                if gone := not self._is_in_place():
                    # SQLite leaves the log of a file that has moved, so it must be an empty one.
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
            if gone:
                raise StoreUnavailable(self._lose("deleted or replaced").message)

    @contextmanager
    def _in_use(self) -> Iterator[None]:
        with self._idle:
            # The old file and the new one must not be open at once: they share a log's name.
            self._idle.wait_for(lambda: not self._users or self._is_in_place())
            if not self._is_in_place():
                if self._adopted:
                    self._lose("deleted or replaced")
                self._adopt()
            self._users += 1
        try:
            yield
        finally:
            with self._idle:
                self._users -= 1
                self._idle.notify_all()

    def _adopt(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        # SQLite does not wait for a lock while it turns a new file's log on.
        with self._path.with_name(f"{self._path.name}-lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._path.exists():
                self._path.touch(0o600)  # it holds rows of the user's databases
            with self._engine.connect() as connection:
                self._migrate(connection)
                self._adopted, self._progress = self._identity(), (0, 0)

    def _follow_progress(self, connection: sa.Connection) -> None:
        """A backup that is copied over the file leaves its inode as it was."""
        known = self._progress
        version, rows = connection.exec_driver_sql(_PROGRESS).one()
        connection.rollback()
        if (version, rows) < known:
            raise StoreUnavailable(self._lose("overwritten").message)
        self._progress = version, rows

    def _lose(self, how: str) -> Loss:
        with self._idle:
            if self._adopted or not self.loss:  # several transactions can notice one loss
                now = datetime.now(UTC)
                message = (
                    f"The store at {self._path} was found {how} at {now:%Y-%m-%d %H:%M:%S} UTC. "
                    "History and memory go on from what is there now, or begin anew."
                )
                self._adopted, self.loss = None, Loss(now, message)
                log.error("%s", message)
            return self.loss

    def _is_in_place(self) -> bool:
        return self._adopted is not None and self._adopted == self._identity()

    def _identity(self) -> tuple[int, int] | None:
        """None for a file that is missing, or was emptied."""
        try:
            found = self._path.stat()
        except OSError:
            return None
        return (found.st_dev, found.st_ino) if found.st_size else None

    def _open(self) -> sqlite3.Connection:
        # With `rw`, SQLite does not make a missing file, which it would let everyone read.
        connection = sqlite3.connect(f"{self._path.as_uri()}?mode=rw", self._timeout_s, uri=True)
        for pragma in (
            "journal_mode=WAL",
            "synchronous=FULL",
            "foreign_keys=ON",
            "secure_delete=1",
        ):
            connection.execute(f"PRAGMA {pragma}")
        return connection
