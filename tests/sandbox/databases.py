"""Small databases, and the queries that several tests share."""

import sqlite3
from contextlib import closing

from marsql_core.contracts.results import SandboxQuery
from marsql_core.contracts.values import ValueSearch
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox

SHOP = """
CREATE TABLE t (id INTEGER PRIMARY KEY, x TEXT);
INSERT INTO t VALUES (1, 'apple'), (2, 'pear'), (3, 'fig');
CREATE VIEW v AS SELECT x FROM t;
CREATE VIRTUAL TABLE notes USING fts5(body);
INSERT INTO notes VALUES ('ripe fruit');
CREATE VIRTUAL TABLE old_notes USING fts4(body);
INSERT INTO old_notes VALUES ('ripe fruit');
CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
INSERT INTO boxes VALUES (7, 0, 1);
"""
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
ENDLESS = f"{NUMBERS} SELECT count(*) FROM n"
# One instruction of SQLite's that takes minutes, so no progress handler can stop it.
STUCK = "SELECT instr(hex(zeroblob(4000000)), hex(zeroblob(2000000)) || '1')"


def create(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path


def sandbox_of(location, home=None, **options):
    """Each option is one of the database's settings, or else a limit."""
    options.setdefault("index_wait_s", 60)  # so that a busy machine finds the same values
    own = {name: options.pop(name) for name in DatabaseSettings.model_fields if name in options}
    return LocalSandbox({"db": DatabaseSettings(url=str(location), **own)}, Limits(**options), home)


def query(sql, **options):
    return SandboxQuery(database="db", sql=sql, **options)


async def run(sandbox, sql, **options):
    return await sandbox.execute(query(sql, **options))


async def rows(sandbox, sql, **options):
    result = await run(sandbox, sql, **options)
    assert result.ok, result.error
    return result.rows


async def find(sandbox, text, **options):
    return await sandbox.find_values(ValueSearch(database="db", text=text, **options))


async def values(sandbox, text):
    return [found.value for found in (await find(sandbox, text)).values]


async def hints(sandbox, sql, **options):
    result = await run(sandbox, sql, hints=True, **options)
    return [(hint.code, hint.message) for hint in result.hints]


def outcome(result):
    return result.status, result.error and result.error.code
