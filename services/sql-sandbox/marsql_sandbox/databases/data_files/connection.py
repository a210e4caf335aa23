"""Data files as one database: a DuckDB in memory, which can reach their tables and nothing else."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb

from marsql_sandbox.databases.connection import Reading
from marsql_sandbox.databases.data_files.loading import listing, load
from marsql_sandbox.databases.data_files.tables import FileTable, ReadOptions, Remark
from marsql_sandbox.databases.duckdb import errors, queries
from marsql_sandbox.databases.duckdb.connection import DuckdbConnection, configuration
from marsql_sandbox.worker import catalogue
from marsql_sandbox.worker.catalogue import literals, quoted
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.wire import Caveat, Fields, Locked, QueryFailure, Unreadable

EXAMPLE_CHARACTERS = 60

# Each is a view of its Parquet file, but a table to whoever asks.
_RELATIONS = """
    SELECT schema_name, view_name, true, false, true, NULL, NULL
    FROM duckdb_views() WHERE NOT internal ORDER BY view_name
"""


class DataFilesConnection(DuckdbConnection):
    keepable = True

    def open(self) -> tuple[duckdb.DuckDBPyConnection, str]:
        self._options = ReadOptions(**json.loads(self.source.options))
        self._files = listing(Path(self.source.address), self._options)
        self._tables = load(self.source, self._files, self._options)
        self._sql = ""
        paths = [path for t in self._tables for path in (t.parquet, os.path.realpath(t.parquet))]
        views = (
            f"CREATE VIEW {quoted(table.name)} AS "
            f"FROM read_parquet({literals([table.parquet])}, hive_partitioning = false);"
            for table in self._tables
        )
        try:
            db = duckdb.connect(config=configuration(self.source))
            db.execute(
                f"""SET enable_progress_bar = false; {"".join(views)}
                SET allowed_paths = [{literals(paths)}];
                SET enable_external_access = false; SET lock_configuration = true"""
            )
        except duckdb.Error as error:
            raise errors.on_opening(error, Path(self.source.address)) from None
        return db, repr((self._files, self._options))

    def outdated(self) -> bool:
        with suppress(Unreadable):
            is_same = listing(Path(self.source.address), self._options) == self._files
            return not (is_same and all(Path(table.parquet).exists() for table in self._tables))
        return True

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        asked = queries.catalogue(())._replace(relations=_RELATIONS, keys=None)
        return catalogue.describe(self, asked, examples_until)

    @contextmanager
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> Iterator[Reading]:
        self._sql = sql
        try:
            with super().read(sql, explain, deadline, most_rows) as reading:
                yield reading
        except (QueryFailure, Unreadable):
            if self.outdated():
                raise Locked(f"{self.source.address} changed while it was read") from None
            raise

    def caveats(self, access: Access | None) -> list[Caveat]:
        """The remarks on the tables and columns that the query names."""
        return [
            _caveat(table, remark, quotes=access is None)
            for table in self._tables
            if table.remarks and self._names(table.name)
            for remark in table.remarks
            if self._bears(remark) and _may_tell(table, remark, access)
        ]

    def _names(self, name: str) -> bool:
        written = re.escape(name.replace('"', '""'))
        return bool(re.search(rf"(?<!\w){written}(?!\w)", self._sql, re.IGNORECASE))

    def _bears(self, remark: Remark) -> bool:
        has_star = re.search(r"(?i)(select|distinct|all|[,.])\s*\*|^\W*from\b", self._sql)
        return remark.column is None or bool(has_star) or self._names(remark.column)


def _may_tell(table: FileTable, remark: Remark, access: Access | None) -> bool:
    """Under a row rule, a remark on a column could be about another tenant's rows."""
    if access is None:
        return True
    if not ((relation := access.find("", table.name, exact=True)) and relation.columns):
        return False
    return remark.column is None or (remark.column in relation.columns and not relation.condition)


def _caveat(table: FileTable, remark: Remark, quotes: bool) -> Caveat:
    subject = (
        f"The column {table.name}.{remark.column}" if remark.column else f"The table {table.name}"
    )
    example = (
        f" It has {remark.example[:EXAMPLE_CHARACTERS]!r}." if remark.example and quotes else ""
    )
    return Caveat(remark.code, f"{subject} {remark.message}{example}")
