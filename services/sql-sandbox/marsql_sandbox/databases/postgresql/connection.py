"""A connection to PostgreSQL: each query is a cursor in a read-only transaction, rolled back."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import psycopg
from psycopg.errors import (
    Diagnostic,
    FeatureNotSupported,
    InvalidParameterValue,
    QueryCanceled,
    SyntaxError,
    UndefinedObject,
    error_from_result,
)
from psycopg.pq import ExecStatus
from psycopg.sql import quote

from marsql_sandbox.databases.connection import DatabaseConnection, Reading
from marsql_sandbox.databases.postgresql import errors, queries, types
from marsql_sandbox.databases.postgresql.baseline import PostgresBaseline
from marsql_sandbox.worker import catalogue, server
from marsql_sandbox.worker.guard.failures import not_a_read
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.statement import Statement, open_statement
from marsql_sandbox.worker.wire import Caveat, DataSource, Fields, OutOfTime, Row, Survey

FIRST_BATCH_ROWS = 32
BATCH_ROWS = 4096
BATCH_BYTES = 2**22
CLIENT_CHECK_MS = 500

# Set for each transaction, so that they hold behind a connection pooler too. The guard counts on
# the first. The next three fix how values are printed. A cursor is planned as a plain query is,
# and nothing is compiled, since compiling cannot be interrupted. The last two undo settings with
# which a server would keep its warnings to itself, or return a random part of a search's rows.
_SETTINGS = """
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL DateStyle = ISO;
    SET LOCAL IntervalStyle = postgres;
    SET LOCAL extra_float_digits = 3;
    SET LOCAL cursor_tuple_fraction = 1;
    SET LOCAL jit = off;
    SET LOCAL client_min_messages = notice;
    SET LOCAL gin_fuzzy_search_limit = 0
"""
_LIMIT_EXCEEDED = "54000"


class PostgresConnection(DatabaseConnection):
    session = server.SESSION

    def __init__(self, source: DataSource) -> None:
        super().__init__(source)
        driver = partial(
            psycopg.connect, prepare_threshold=None, fallback_application_name="marsql"
        )
        self._db = server.connect(source, driver, errors.is_full)
        self._caveats: list[Caveat] = []
        self._announced = ""
        self._db.add_notice_handler(self._note)
        with self._translating():
            types.register(self._db)
            self._settings = _SETTINGS + self._client_check()

    @classmethod
    def log_in(cls, source: DataSource) -> None:
        server.connect(source, psycopg.connect, errors.is_full).close()

    def cancel(self, session: object) -> None:
        label = catalogue.literals([str(session)])
        catalogue.ask(self, queries.TERMINATE.format(label), server.CANCEL_S)

    def outdated(self) -> bool:
        with suppress(psycopg.Error):
            return self._db.pgconn.exec_(b"").status != ExecStatus.EMPTY_QUERY
        return True

    def survey(self) -> Survey:
        [row] = catalogue.ask(self, queries.survey(self.source.schemas))
        return Survey(*row)

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        return catalogue.describe(
            self, queries.catalogue(self.source.schemas, for_rules), examples_until
        )

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[Reading]:
        announced, self._announced, self._caveats = self._announced, "", []
        statement = open_statement(sql, explain)
        with self._translating(deadline), self._transaction(deadline, announced):
            self._admit(statement)
            if statement.explain or statement.verb == "SHOW":
                cursor = self._run_one(statement.text)
                yield types.columns(cursor), iter(cursor)
            else:
                cursor = self._fetch(FIRST_BATCH_ROWS, deadline)
                yield types.columns(cursor), self._rows(cursor, deadline)

    def announce(self, attributes: str) -> None:
        """As `marsql.NAME`, which the server's own row security can read."""
        self._announced = "".join(
            f"; SET LOCAL {catalogue.quoted('marsql', name)} = {quote(_setting(value), self._db)}"
            for name, value in json.loads(attributes).items()
            if value is not None
        )

    def caveats(self, access: Access | None) -> list[Caveat]:
        return self._caveats

    def stamp(self) -> list[Row]:
        return catalogue.ask(self, queries.stamps(self.source.schemas))

    @staticmethod
    def baseline(
        stamp: list[Row], tables: list[Fields], hide: list[str], access: Access
    ) -> PostgresBaseline:
        return PostgresBaseline.of(stamp, tables, hide, access)

    def is_still(self, baseline: PostgresBaseline, sql: str, deadline: float) -> bool:
        with suppress(psycopg.Error):
            return self._db.execute(baseline.check(sql)).fetchall() == [(True,)]
        return False

    def close(self) -> None:
        self._db.close()

    def _note(self, notice: Diagnostic) -> None:
        """Keep the first warning. That a word was too long to index is only a notice."""
        matters = notice.severity_nonlocalized == "WARNING" or notice.sqlstate == _LIMIT_EXCEEDED
        if matters and not self._caveats:
            self._caveats = [server.OTHER_WARNING._replace(said=notice.message_primary or "")]

    def _client_check(self) -> str:
        """The setting that ends a query whose client has died, if the server has it.

        It came with PostgreSQL 14, and not on every platform.
        """
        name = "client_connection_check_interval"
        try:
            self._db.execute(f"SELECT pg_catalog.set_config('{name}', '{CLIENT_CHECK_MS}', true)")
        except (UndefinedObject, InvalidParameterValue):
            return ""
        return f"; SET LOCAL {name} = {CLIENT_CHECK_MS}"

    @contextmanager
    def _transaction(self, deadline: float, announced: str) -> Iterator[None]:
        label = f"SET LOCAL application_name = '{self.session}'"
        try:
            limits = _time_limits(deadline)
            self._db.execute(f"BEGIN READ ONLY; {label}; {self._settings}; {limits}{announced}")
            yield
        finally:
            self._roll_back()

    def _roll_back(self) -> None:
        # Twice at most: the last of the query's time limit can run out on the rollback itself.
        for _ in range(2):
            with suppress(psycopg.Error):
                # A rollback undoes settings, but not advisory locks.
                self._db.execute("ROLLBACK; SELECT pg_catalog.pg_advisory_unlock_all()")
                return
        self._db.close()

    def _admit(self, statement: Statement) -> None:
        """Of the statements that parse, only a query that changes nothing can be a cursor.

        A read-only transaction alone would let through `COPY ... TO PROGRAM`, `DO` and `COMMIT`.
        """
        parsed = self._db.pgconn.prepare(b"", statement.query.encode())
        if parsed.status != ExecStatus.COMMAND_OK:
            raise error_from_result(parsed)
        if statement.verb != "SHOW":
            try:
                self._run_one(f"DECLARE result NO SCROLL CURSOR FOR {statement.query}")
            except (SyntaxError, FeatureNotSupported) as error:
                if isinstance(error, SyntaxError) or "DECLARE CURSOR" in str(error):
                    raise not_a_read() from None
                raise

    def _run_one(self, sql: str) -> psycopg.Cursor[Row]:
        # Asking for binary results forces the extended protocol, which takes only one statement.
        return self._db.execute(sql.encode(), binary=True)

    def _fetch(self, count: int, deadline: float) -> psycopg.Cursor[Row]:
        # The server times each statement by itself, so each is given only what is left.
        cursor = self._db.execute(f"{_time_limits(deadline)}; FETCH {count} FROM result")
        while cursor.nextset():
            pass
        return cursor

    def _rows(self, cursor: psycopg.Cursor[Row], deadline: float) -> Iterator[Row]:
        """Batches grow while rows are narrow: a preview reads little, and a long result is fast."""
        count = FIRST_BATCH_ROWS
        while True:
            yield from cursor.fetchall()
            if cursor.rowcount < count:
                return
            count = min(4 * count, BATCH_ROWS, 1 + BATCH_BYTES // _row_bytes(cursor))
            cursor = self._fetch(count, deadline)

    @contextmanager
    def _translating(self, deadline: float = float("inf")) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            # Before the deadline, it was an administrator who cancelled.
            if isinstance(error, QueryCanceled) and time.monotonic() >= deadline:
                raise OutOfTime from None
            raise errors.meaning(error, lost=self._db.closed) from None


def _setting(value: object) -> str:
    """A list is written as an array is."""
    if not isinstance(value, list):
        return value if isinstance(value, str) else json.dumps(value)
    items = (_setting(each).replace("\\", "\\\\").replace('"', '\\"') for each in value)
    return "{" + ",".join(f'"{item}"' for item in items) + "}"


def _time_limits(deadline: float) -> str:
    statement_ms = 1 + int(1000 * server.seconds_left(deadline))
    lock_ms = int(1000 * server.lock_wait_s(deadline))
    # Near the deadline a wait is too short to say anything about the lock.
    lock_ms = lock_ms if lock_ms >= 100 else 0
    return f"SET LOCAL statement_timeout = {statement_ms}; SET LOCAL lock_timeout = {lock_ms}"


def _row_bytes(cursor: psycopg.Cursor[Row]) -> int:
    """The size of a batch's last row."""
    batch = cursor.pgresult
    assert batch is not None
    values = (batch.get_value(batch.ntuples - 1, place) for place in range(batch.nfields))
    return 1 + sum(len(value) for value in values if value)
