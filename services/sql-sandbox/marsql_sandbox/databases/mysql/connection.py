"""A connection to MySQL or MariaDB: each query has a read-only session, reset after it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pymysql
from pymysql.constants import ER

from marsql_sandbox.databases.connection import DatabaseConnection, Reading
from marsql_sandbox.databases.mysql import errors, queries, types, warnings
from marsql_sandbox.databases.mysql.baseline import Baseline
from marsql_sandbox.databases.mysql.driver import MysqlDriver
from marsql_sandbox.worker import catalogue, server
from marsql_sandbox.worker.guard.failures import not_a_read
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.statement import Statement, open_statement
from marsql_sandbox.worker.wire import (
    Caveat,
    DataSource,
    Fields,
    OutOfTime,
    QueryFailure,
    Row,
    Survey,
    Unreadable,
)

DRAIN_S = 0.02
"""How long unread rows are worth waiting for, against the cost of a new connection."""

_NO_LIMIT = 2**64 - 1
_LONGEST_PACKET = 2**30
_QUERIES = {"SELECT", "WITH", "VALUES", "TABLE"}
_DESCRIPTIONS = {"SHOW", "DESCRIBE", "DESC"}
# Of the server's modes, these change what a query returns but not how the guard must read it.
_KEPT_MODES = {
    "ALLOW_INVALID_DATES",
    "NO_UNSIGNED_SUBTRACTION",
    "NO_ZERO_DATE",
    "NO_ZERO_IN_DATE",
    "ONLY_FULL_GROUP_BY",
    "PAD_CHAR_TO_FULL_LENGTH",
    "PIPES_AS_CONCAT",
    "REAL_AS_FLOAT",
}


class MysqlConnection(DatabaseConnection):
    session = server.SESSION
    text_sql = "CAST({} AS char)"
    length_sql = "CHAR_LENGTH({0})"

    def __init__(self, source: DataSource) -> None:
        super().__init__(source)
        self._db = server.connect(source, MysqlDriver, errors.is_full)
        with self._translating():
            [(modes, home)] = self._db.run("SELECT @@sql_mode, DATABASE()")
        self._modes = ",".join(sorted(_KEPT_MODES.intersection(modes.decode().split(","))))
        self._schemas = source.schemas or ((home.decode(),) if home else ())
        self._caveats: list[Caveat] = []

    @classmethod
    def log_in(cls, source: DataSource) -> None:
        server.connect(source, MysqlDriver, errors.is_full).close()

    def cancel(self, session: object) -> None:
        with self._translating():
            for (number,) in self._db.run(queries.running(_label(session))):
                try:
                    self._db.run(f"KILL {int(number)}")
                except pymysql.Error as error:
                    if error.args[0] != ER.NO_SUCH_THREAD:
                        raise

    def outdated(self) -> bool:
        return not self._db.alive()

    def survey(self) -> Survey:
        sums = catalogue.ask(self, queries.checksums(self._schemas))
        grants = [grant for (grant,) in catalogue.ask(self, "SHOW GRANTS")]
        return Survey(repr(sums), sums[0][0], any(map(queries.allows_writing, grants)))

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        return catalogue.describe(self, queries.catalogue(self._schemas), examples_until)

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[Reading]:
        statement = open_statement(sql, explain)
        self._caveats = []
        with self._session(), self._translating(statement.query):
            # Warnings follow the last row, so it is the server that must stop a preview.
            self._begin(deadline, most_rows or _NO_LIMIT)
            self._admit(statement)
            fields, rows = self._db.stream(_label(self.session) + statement.text)
            yield types.columns(fields), types.parsed(fields, self._checked(rows, deadline))
            if self._db.drain(DRAIN_S) and self._db.warned:
                self._caveats = warnings.caveats(self._db.warnings())

    def caveats(self, access: Access | None) -> list[Caveat]:
        return self._caveats

    @staticmethod
    def baseline(stamp: None, tables: list[Fields], hide: list[str], access: Access) -> Baseline:
        return Baseline.of(tables, hide, access)

    def is_still(self, baseline: Baseline, sql: str, deadline: float) -> bool:
        with self._translating():
            self._set_up(deadline, _NO_LIMIT)
            return baseline.holds(self._db, sql)

    def close(self) -> None:
        self._db.close()

    def _begin(self, deadline: float, most_rows: int) -> None:
        self._set_up(deadline, most_rows)
        # For the session, because DDL would commit a transaction and go on outside it.
        self._db.run("SET SESSION TRANSACTION READ ONLY")
        self._db.run("START TRANSACTION READ ONLY")

    def _set_up(self, deadline: float, most_rows: int) -> None:
        seconds = server.seconds_left(deadline)
        # At its own limit on recursion, MariaDB would return part of a result as the whole.
        limits = (
            f"max_statement_time = {seconds:.3f}, max_recursive_iterations = {2**32 - 1}"
            if self._db.mariadb
            else f"max_execution_time = {math.ceil(1000 * seconds)}, "
            f"cte_max_recursion_depth = {2**32 - 1}"
        )
        wait = max(1, int(server.lock_wait_s(deadline)))
        self._db.run(
            f"SET NAMES utf8mb4, sql_mode = '{self._modes}', {limits}, "
            f"lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}, "
            f"group_concat_max_len = {min(self.source.value_bytes, _LONGEST_PACKET)}, "
            f"sql_select_limit = {most_rows}, sql_notes = 0"
        )

    def _admit(self, statement: Statement) -> None:
        """A query must send its rows to us: a read-only session allows `INTO OUTFILE`."""
        if statement.verb in _DESCRIPTIONS:
            return
        # Prepared whatever its verb is, so that bad syntax is an error and not a refusal.
        if not self._db.count_columns(statement.query) or statement.verb not in _QUERIES:
            raise not_a_read()

    def _checked(self, rows: Iterator[Row], deadline: float) -> Iterator[Row]:
        """Some results are cut short with no error, such as that of a SLEEP out of time."""
        for row in rows:
            if time.monotonic() > deadline:
                raise OutOfTime
            yield row
        if time.monotonic() > deadline:
            raise OutOfTime

    @contextmanager
    def _session(self) -> Iterator[None]:
        try:
            yield
        finally:
            if not (self._db.drain(DRAIN_S) and self._db.reset()):
                # The protocol cannot stop a result part way. If the server is gone, the next job
                # finds that out.
                self._db.close()
                with suppress(Unreadable, QueryFailure):
                    self._db = server.connect(self.source, MysqlDriver, errors.is_full)
                    self.cancel(self.session)

    @contextmanager
    def _translating(self, sql: str = "") -> Iterator[None]:
        try:
            yield
        except pymysql.Error as error:
            raise errors.meaning(error, sql, lost=not self._db.open) from None
        except MemoryError:
            # Part of a packet may be left unread.
            self._db.close()
            raise


def _label(session: object) -> str:
    return f"/* {session} */ "
