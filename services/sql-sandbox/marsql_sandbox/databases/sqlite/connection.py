"""A guarded connection to a SQLite file, and what its errors mean."""

import math
import sqlite3
import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from hashlib import blake2b
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING

from marsql_sandbox.databases.connection import DatabaseConnection
from marsql_sandbox.databases.files import has_changed, stamp
from marsql_sandbox.databases.sqlite import catalogue, collations, quoted_names
from marsql_sandbox.databases.sqlite.authorizer import Authorizer, admit
from marsql_sandbox.databases.sqlite.files import confine, connect, open_read_only, wal_stamp
from marsql_sandbox.worker.guard.failures import not_read_only
from marsql_sandbox.worker.wire import (
    Caveat,
    DataSource,
    Fields,
    Locked,
    OutOfTime,
    QueryFailure,
    Row,
    Survey,
    Unreadable,
)

if TYPE_CHECKING:
    from marsql_sandbox.worker.guard.relations import Access

STEPS_BETWEEN_CLOCK_CHECKS = 10_000

# SQLite has one code for all mistakes in a query; only the message tells them apart.
_MISTAKES = {
    "no such table": "unknown_table",
    "no such column": "unknown_column",
    "no such function": "unknown_function",
    "ambiguous column name": "ambiguous_column",
    "near ": "syntax_error",
    "incomplete input": "syntax_error",
    "unrecognized token": "syntax_error",
}
# Writes that SQLite turns down by itself, before it asks the authorizer.
_IMPOSSIBLE_WRITES = (" may not be modified", " because it is a view")
_FILE_FAULTS = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
}


class SqliteConnection(DatabaseConnection):
    guards_itself = True
    column_sql = "{table}.{column}"  # or a column that has gone would be taken for a string
    text_sql = "{}"
    length_sql = "typeof({0}) = 'text' AND length({0})"

    def __init__(self, source: DataSource) -> None:
        super().__init__(source)
        self._path = Path(source.address)
        self._stamp = stamp(self._path)
        self._structure: tuple[int | None, str] = None, ""
        self._authorizer = Authorizer()
        with self._translating():
            self._db, wal = self._open()
            self._missing_collations = collations.stand_in(self._db)
            catalogue.connect_virtual_tables(self._db)
        self._last_read = "", collations.Reliance([], False)
        self._db.set_authorizer(self._authorizer)
        # In WAL mode even an idle connection holds a lock, which would keep the database's own
        # program from folding its log into the file when it closes.
        self.keepable = not wal

    def outdated(self) -> bool:
        return has_changed(self._path, self._stamp)

    def survey(self) -> Survey:
        structure = self.stamp()
        with self._until(math.inf):
            revision = repr((self._structure[0], self._stamp, wal_stamp(self._path)))
            return Survey(revision, len(catalogue.relations(self._db)), structure=structure)

    def stamp(self) -> str:
        """The version alone would not do: a file that replaces this one can have the same."""
        with self._until(math.inf):
            [(version,)] = self._db.execute("PRAGMA schema_version")
            if version != self._structure[0]:
                created = self._db.execute("SELECT sql FROM sqlite_master").fetchall()
                self._structure = version, blake2b(repr((version, created)).encode()).hexdigest()
        return self._structure[1]

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        with self._until(math.inf):
            tables = catalogue.tables(self._db)
        # A view is not sampled: its first row may cost a scan of all that it reads.
        for table in tables:
            if examples_until and time.monotonic() < examples_until and table["kind"] == "table":
                with suppress(QueryFailure, OutOfTime, MemoryError), self._until(examples_until):
                    table["columns"] = catalogue.with_examples(self._db, table)
        return tables

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[tuple[list[str], Iterator[Row]]]:
        statement = admit(sql, explain)
        with self._until(deadline, "surrogateescape"):
            reliance = collations.reliance(self._db, statement, self._missing_collations)
            self._last_read = statement, reliance
            suited = self._reindexed(deadline) if reliance.on_an_index else nullcontext(self._db)
            # Closing the cursor lets go of the read lock, also when rows are left unread.
            with suited as db, closing(db.execute(statement)) as cursor:
                yield [column[0] for column in cursor.description or ()], cursor

    def caveats(self, access: "Access | None") -> list[Caveat]:
        statement, reliance = self._last_read
        if '"' not in statement:
            return reliance.caveats
        with self._until(math.inf):
            return quoted_names.caveats(self._db, statement, access) + reliance.caveats

    def close(self) -> None:
        self._db.close()

    def _open(self) -> tuple[sqlite3.Connection, bool]:
        return open_read_only(self.source)

    @contextmanager
    def _reindexed(self, deadline: float) -> Iterator[sqlite3.Connection]:
        """A copy in memory for one query, guarded as the file is."""
        with closing(connect(":memory:")) as copy:
            copy.text_factory = self._db.text_factory
            _stop_at(copy, deadline)
            collations.copy_reindexed(self._db, copy, deadline)
            confine(copy, self.source)
            catalogue.connect_virtual_tables(copy)
            copy.set_authorizer(self._authorizer)
            yield copy

    @contextmanager
    def _until(self, deadline: float, undecodable: str = "replace") -> Iterator[None]:
        self._db.text_factory = methodcaller("decode", "utf-8", undecodable)
        self._authorizer.denied = None
        _stop_at(self._db, deadline)
        with self._translating():
            yield

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._meaning(error) from None
        except UnicodeDecodeError as error:
            # A message or a column's name that is not UTF-8.
            raise QueryFailure(
                "error", "query_failed", error.object.decode(errors="replace")
            ) from None

    def _meaning(self, error: sqlite3.Error) -> Exception:
        message, code = str(error), catalogue.primary_code(error)
        if self._authorizer.denied:
            return not_read_only(self._authorizer.denied)
        if message.endswith(_IMPOSSIBLE_WRITES):
            return not_read_only("This statement")
        if code == sqlite3.SQLITE_INTERRUPT:
            return OutOfTime()
        if code == sqlite3.SQLITE_TOOBIG:
            most = f"a value may have {self.source.value_bytes:,} bytes (limits.result_bytes)"
            return QueryFailure("too_large", "value_too_large", f"{message}: {most}.")
        if code == sqlite3.SQLITE_BUSY:
            return Locked(f"{self._path} is locked by another program")
        if code == sqlite3.SQLITE_NOTADB:
            return Unreadable(f"{self._path} is not a SQLite database")
        # No write gets past the authorizer, so READONLY means that the file needs a recovery.
        if code in _FILE_FAULTS or code == sqlite3.SQLITE_READONLY:
            return Unreadable(f"{self._path} cannot be read ({message})")
        named = (name for start, name in _MISTAKES.items() if message.startswith(start))
        return QueryFailure("error", next(named, "query_failed"), message)


class InMemorySqlite(SqliteConnection):
    """For a file of another form, which is loaded into SQLite, and again when it changes."""

    @abstractmethod
    def load(self, path: Path, db: sqlite3.Connection) -> None:
        """Fill an empty database. Afterwards it is as read-only, and as guarded, as any file."""

    def _open(self) -> tuple[sqlite3.Connection, bool]:
        db = connect(":memory:")
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # so that loading writes to no file
        try:
            self.load(self._path, db)
        except (sqlite3.Error, OSError, ValueError) as error:
            raise Unreadable(f"{self._path} cannot be loaded ({error})") from None
        confine(db, self.source)
        return db, False


def _stop_at(db: sqlite3.Connection, deadline: float) -> None:
    db.set_progress_handler(lambda: time.monotonic() > deadline, STEPS_BETWEEN_CLOCK_CHECKS)
