"""A connection through any driver that follows Python's DB-API (PEP 249)."""

import time
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any

from marsql_sandbox.databases.connection import DatabaseConnection, Reading
from marsql_sandbox.databases.files import has_changed, stamp
from marsql_sandbox.worker import catalogue
from marsql_sandbox.worker.catalogue import CatalogueQueries, literals
from marsql_sandbox.worker.statement import open_statement
from marsql_sandbox.worker.wire import (
    DataSource,
    Fields,
    OutOfTime,
    QueryFailure,
    Row,
    Survey,
    Unreadable,
)

BATCH_ROWS = 256


class DbApiConnection(DatabaseConnection):
    """Write `open`. The guard admits each query first, and whatever it did is rolled back.

    A query that overruns ends with its worker, so on a server `open` should set a time limit.
    """

    def __init__(self, source: DataSource) -> None:
        super().__init__(source)
        self._stamp = None if source.is_server else stamp(Path(source.address))
        try:
            self.db = self.open()
        except Exception as error:
            raise Unreadable(self._said(error)) from None

    @abstractmethod
    def open(self) -> Any:
        """The driver's connection to `self.source.address`, read-only if it has such a mode."""

    def catalogue_queries(self) -> CatalogueQueries:
        """By default from `information_schema`, without keys. Access rules then hide all views."""
        default, schemas = literals([self.source.kind.default_namespace]), self.source.schemas
        chosen = f"table_schema IN ({literals(schemas) or default})"
        return CatalogueQueries(
            relations=f"SELECT table_schema, table_name, table_schema = {default},"
            " table_type = 'VIEW', table_type = 'BASE TABLE', NULL, NULL"
            f" FROM information_schema.tables WHERE {chosen} ORDER BY 1, 2",
            columns="SELECT table_schema, table_name, column_name, data_type, is_nullable = 'YES',"
            f" NULL, NULL FROM information_schema.columns WHERE {chosen}"
            " ORDER BY 1, 2, ordinal_position",
        )

    def outdated(self) -> bool:
        if self._stamp:
            return has_changed(Path(self.source.address), self._stamp)
        with suppress(Exception), self._cursor("SELECT 1"):
            return False
        return True

    def survey(self) -> Survey:
        tables = self.describe(None, for_rules=True)
        return Survey(blake2b(repr((tables, self._stamp)).encode()).hexdigest(), len(tables))

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        return catalogue.describe(self, self.catalogue_queries(), examples_until)

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[Reading]:
        try:
            with self._cursor(open_statement(sql, explain).text) as cursor:
                yield [column[0] for column in cursor.description or ()], _rows(cursor, deadline)
        except (QueryFailure, OutOfTime, MemoryError):
            raise
        except Exception as error:  # each driver has a root of its own for its errors
            if self.source.is_server and self.outdated():
                raise Unreadable(f"the connection was lost ({self._said(error)})") from None
            # Further lines tend to suggest names, which the access rules may hide.
            raise QueryFailure("error", "query_failed", str(error).partition("\n")[0]) from None

    def close(self) -> None:
        with suppress(Exception):  # it may be lost already
            self.db.close()

    @contextmanager
    def _cursor(self, sql: str) -> Iterator[Any]:
        try:
            with closing(self.db.cursor()) as cursor:
                cursor.execute(sql)
                yield cursor
        finally:
            with suppress(Exception):  # not every driver has transactions
                self.db.rollback()

    def _said(self, error: Exception) -> str:
        from marsql_sandbox.worker.server import masked  # SQLAlchemy is slow to import

        return masked(error, self.source) if self.source.is_server else str(error)


def _rows(cursor: Any, deadline: float) -> Iterator[Row]:
    while batch := cursor.fetchmany(BATCH_ROWS):
        yield from map(tuple, batch)
        if time.monotonic() > deadline:
            raise OutOfTime
