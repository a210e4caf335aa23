"""The engines behind one face, and ways to run a test on some of them."""

import time
from collections.abc import Iterator
from contextlib import closing
from typing import Any, NamedTuple

import pytest

from marsql_core.contracts.results import Result
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sources import locate
from marsql_sandbox.worker.rows import collect
from marsql_sandbox.worker.wire import QueryFailure, QuerySpec
from tests.sandbox.databases import create

PG, MY, DUCK, LITE = ["postgresql"], ["mysql"], ["duckdb"], ["sqlite"]
TRINO = ["trino"]
SERVERS = PG + MY
STORING = SERVERS + DUCK
"""Those that keep their own tables, with keys, generated columns and changes to rows."""
ALL = STORING + TRINO

SHOP = """
CREATE TABLE t (id integer PRIMARY KEY, x varchar(20));
INSERT INTO t VALUES (1, 'apple'), (2, 'pear'), (3, 'fig');
CREATE VIEW v AS SELECT x FROM t;
CREATE SEQUENCE s;
CREATE TABLE n (i integer);
INSERT INTO n WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 1000)
    SELECT i FROM r
"""
FRUIT = [[1, "apple"], [2, "pear"], [3, "fig"]]
ENDLESS_ROWS = "SELECT a.i, b.i, c.i, d.i FROM n a, n b, n c, n d"
CROSS_JOIN = "SELECT sum(a.i + b.i + c.i + d.i) FROM n a, n b, n c, n d"


class Duckdb:
    """A folder of files, with as much of a server's face as the tests need."""

    dialect = "duckdb"

    def __init__(self, folder):
        self.folder = folder

    def url(self, database):
        return str(self.folder / f"{database}.duckdb")

    def create(self, database, script):
        self.run(database, script)
        return self.url(database)

    def connect(self, database):
        import duckdb

        return duckdb.connect(self.url(database))

    def run(self, database, script):
        with self.connect(database) as connection:
            return connection.execute(script).fetchall()

    def busy(self):
        return []


class Sqlite(NamedTuple):
    """For the few tests that name it."""

    folder: Any
    dialect: str = "sqlite"

    def create(self, database, script):
        return str(create(self.folder / f"{database}.sqlite", script))

    run = create


class Engine(NamedTuple):
    server: Any
    shop: str
    numbers: Iterator[int]

    @property
    def dialect(self):
        return self.server.dialect

    def create(self, script):
        """A new database's name and URL."""
        name = f"db{next(self.numbers)}"
        return name, self.server.create(name, self.spelled(script))

    def spelled(self, sql):
        return sql.replace('"', "`") if self.dialect == "mysql" else sql


def on(dialects):
    return pytest.mark.parametrize("engine", dialects, indirect=True)


def cases(names, *rows):
    """Each row starts with the engines that it applies to."""
    spread = [(dialect, *rest) for dialects, *rest in rows for dialect in dialects]
    return pytest.mark.parametrize(f"engine, {names}", spread, indirect=["engine"])


def connection_to(url, **settings):
    source = locate("db", DatabaseSettings(url=url, **settings), Limits())
    return source.kind.connection_class(source)


def read(connection, sql, seconds=10, explain=False, mode="whole"):
    """What the adapter makes of a query, with no guard before it."""
    spec = QuerySpec(sql, explain, mode, seconds, max_rows=10, result_bytes=2**26)
    try:
        with connection.read(sql, explain, time.monotonic() + seconds) as (columns, rows):
            return Result.model_validate(collect(columns, rows, spec, 2**30))
    except QueryFailure as failure:
        error = {"code": failure.code, "message": failure.message}
        return Result.model_validate({"status": failure.status, "error": error})


def described(url, for_rules=True, **settings):
    with closing(connection_to(url, **settings)) as connection:
        tables = connection.describe(
            time.monotonic() + 5 * connection.source.kind.slowness, for_rules
        )
    return {table["name"]: table for table in tables}
