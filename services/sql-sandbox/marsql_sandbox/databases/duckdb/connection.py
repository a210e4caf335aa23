"""A read-only connection to a DuckDB file, cut off from every other file."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb

from marsql_sandbox.databases.connection import DatabaseConnection, Reading
from marsql_sandbox.databases.duckdb import errors, queries, types
from marsql_sandbox.databases.files import log_stamp, stamp
from marsql_sandbox.worker import catalogue
from marsql_sandbox.worker.guard.failures import not_a_read, several_statements
from marsql_sandbox.worker.statement import Statement, open_statement
from marsql_sandbox.worker.wire import DataSource, Fields, QueryFailure, Survey, Unreadable

MOST_THREADS = 4
INTERRUPT_AGAIN_S = 0.05

_PIVOTING_VERBS = {"PIVOT", "SELECT", "WITH", "FROM"}
# After opening, or DuckDB denies itself the log of a file with a ? in its name. Turning external
# access off still leaves the database's own file open to read_blob and COPY.
_LOCK_DOWN = """
    SET enable_progress_bar = false;
    SET enable_external_access = false;
    SET disabled_filesystems = 'LocalFileSystem';
    SET lock_configuration = true
"""


class DuckdbConnection(DatabaseConnection):
    # While anyone has the file open, no other program can write to it.
    keepable = False

    def __init__(self, source: DataSource) -> None:
        super().__init__(source)
        self._db, self._stamp = self.open()

    def open(self) -> tuple[duckdb.DuckDBPyConnection, str]:
        """The locked-down database, and a stamp of the state that it is in."""
        path = Path(self.source.address)
        state = repr((stamp(path), log_stamp(Path(f"{path}.wal"))))
        _check_kind(path)
        try:
            db = duckdb.connect(path, read_only=True, config=configuration(self.source))
            return db.execute(_LOCK_DOWN), state
        except duckdb.Error as error:
            raise errors.on_opening(error, path) from None

    def survey(self) -> Survey:
        relations = queries.catalogue(self.source.schemas).relations
        [(tables,)] = catalogue.ask(self, f"SELECT count(*) FROM ({relations})")
        return Survey(self._stamp, tables)

    def stamp(self) -> str:
        return self._stamp

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        tables = catalogue.describe(self, queries.catalogue(self.source.schemas), examples_until)
        return [table for table in tables if table["kind"] == "table" or self._binds(table)]

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[Reading]:
        statement = open_statement(sql, explain)
        with self._until(deadline):
            self._admit(statement)
            yield types.reading(self._db, statement)

    def table_macros(self) -> set[str]:
        return {name for (name,) in catalogue.ask(self, queries.TABLE_MACROS)}

    def close(self) -> None:
        self._db.close()

    def _admit(self, statement: Statement) -> None:
        kinds = [parsed.type.name for parsed in self._db.extract_statements(statement.query)]
        if len(kinds) > 1:
            raise several_statements()
        # A PIVOT first collects its columns in a temporary type.
        if kinds != ["SELECT"] and not (kinds == ["MULTI"] and statement.verb in _PIVOTING_VERBS):
            raise not_a_read()

    def _binds(self, view: Fields) -> bool:
        """The catalogue keeps a view's columns after what it reads has gone."""
        name = catalogue.bare_name(view)
        try:
            catalogue.ask(self, f"DESCRIBE FROM {catalogue.quoted(view['home'], name)}")
        except QueryFailure:
            return False
        return True

    @contextmanager
    def _until(self, deadline: float) -> Iterator[None]:
        done = threading.Event()

        def interrupt() -> None:
            # An interrupt that falls between two calls to the engine is forgotten.
            while not done.wait(max(deadline - time.monotonic(), INTERRUPT_AGAIN_S)):
                self._db.interrupt()

        watch = threading.Thread(target=interrupt, daemon=True)
        watch.start()
        try:
            yield
        except duckdb.Error as error:
            raise errors.meaning(error, late=time.monotonic() > deadline) from None
        finally:
            done.set()
            watch.join()


def _check_kind(path: Path) -> None:
    """DuckDB would open other kinds of file too, through extensions."""
    try:
        with path.open("rb") as file:
            header = file.read(12)
    except OSError as error:
        raise Unreadable(f"{path} cannot be read ({error.strerror})") from None
    if header[8:] != b"DUCK":
        raise Unreadable(f"{path} is not a DuckDB database")


def configuration(source: DataSource) -> dict[str, str | bool | int | float | list[str]]:
    return {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "allow_community_extensions": False,
        # Or a table's name could stand for one of this process's Python variables.
        "python_enable_replacements": False,
        "temp_directory": "",
        "memory_limit": f"{source.memory_bytes // 2}B",
        "threads": min(os.cpu_count() or 1, MOST_THREADS),
    }
