"""A connection to MySQL or MariaDB: each query has a read-only session, reset after it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pymysql
from pymysql.constants import ER

from marsql_sandbox.worker import catalogue, server
from marsql_sandbox.worker.adapter import Reading
from marsql_sandbox.worker.mysql import errors, queries, types
from marsql_sandbox.worker.mysql.driver import Driver
from marsql_sandbox.worker.statement import Statement, not_a_read, open_statement
from marsql_sandbox.worker.wire import Failure, Fields, OutOfTime, Row, Source, Survey, Unreadable

DRAIN_S = 0.02
"""How long unread rows are worth waiting for, against the cost of a new connection."""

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


class MysqlConnection:
    keepable = True
    session = server.SESSION

    def __init__(self, source: Source) -> None:
        self._source = source
        self._db = server.connect(source, Driver, errors.is_crowded)
        with self._translating():
            [(modes, home)] = self._db.run("SELECT @@sql_mode, DATABASE()")
        self._modes = ",".join(sorted(_KEPT_MODES.intersection(modes.decode().split(","))))
        self._schemas = source.schemas or ((home.decode(),) if home else ())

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
    def read(self, sql: str, explain: bool, deadline: float) -> Iterator[Reading]:
        statement = open_statement(sql, explain)
        with self._session(), self._translating(statement.query):
            self._begin(deadline)
            self._admit(statement)
            fields, rows = self._db.stream(_label(self.session) + statement.text)
            yield types.columns(fields), types.parsed(fields, self._checked(rows, deadline))

    def close(self) -> None:
        self._db.close()

    def _begin(self, deadline: float) -> None:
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
            f"lock_wait_timeout = {wait}, innodb_lock_wait_timeout = {wait}"
        )
        # For the session, because DDL would commit a transaction and go on outside it.
        self._db.run("SET SESSION TRANSACTION READ ONLY")
        self._db.run("START TRANSACTION READ ONLY")

    def _admit(self, statement: Statement) -> None:
        """A query must send its rows to us: a read-only session allows `INTO OUTFILE`."""
        if statement.verb in _DESCRIPTIONS:
            return
        # Prepared whatever its verb is, so that bad syntax is an error and not a refusal.
        if not self._db.count_columns(statement.query) or statement.verb not in _QUERIES:
            raise not_a_read()

    def _checked(self, rows: Iterator[Row], deadline: float) -> Iterator[Row]:
        """Some results are cut short with no error: a SLEEP out of time, a value too long."""
        for row in rows:
            if time.monotonic() > deadline:
                raise OutOfTime
            yield row
        if time.monotonic() > deadline:
            raise OutOfTime
        for _, code, message in self._db.warnings():
            if int(code) == ER.WARN_ALLOWED_PACKET_OVERFLOWED:
                raise Failure("too_large", "value_too_large", message.decode(errors="replace"))

    @contextmanager
    def _session(self) -> Iterator[None]:
        try:
            yield
        finally:
            if not self._db.reset(DRAIN_S):
                # The protocol cannot stop a result part way. If the server is gone, the next job
                # finds that out.
                self._db.close()
                with suppress(Unreadable, Failure):
                    self._db = server.connect(self._source, Driver, errors.is_crowded)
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
