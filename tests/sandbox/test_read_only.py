import sqlite3
from contextlib import closing

import pytest

from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.databases.sqlite.authorizer import Authorizer
from marsql_sandbox.databases.sqlite.files import open_read_only
from marsql_sandbox.sources import locate
from tests.sandbox.databases import SHOP, create, outcome, run

WRITES = [
    "UPDATE t SET x = 1",
    "DROP TABLE t",
    "INSERT INTO t VALUES (9, 'plum') RETURNING *",
    "WITH gone AS (SELECT 1) DELETE FROM t",
    "WITH n AS (SELECT 1) INSERT INTO notes(notes) VALUES ('rebuild')",
    "WITH n AS (SELECT 1) DELETE FROM boxes_node",
    "CREATE TEMP TABLE scratch (a)",
    "PRAGMA user_version=1",
    "ATTACH '{folder}/other.sqlite' AS other",
    "VACUUM INTO '{folder}/copy.sqlite'",
]
OTHER_REFUSALS = [
    "/* a read? */ vacuum",
    "DROP TABLE IF EXISTS nowhere",
    "UPDATE sqlite_master SET sql = ''",
    "WITH n AS (SELECT 1) UPDATE sqlite_master SET sql = ''",
    "WITH n AS (SELECT 1) DELETE FROM v",
    "BEGIN",
    "PRAGMA query_only = OFF",
    "PRAGMA writable_schema = ON",
    "PRAGMA hard_heap_limit = 0",
    "PRAGMA journal_mode = WAL",
    "EXPLAIN PRAGMA temp_store = FILE",
    "PRAGMA database_list",
    "SELECT * FROM pragma_database_list",
    "SELECT LOAD_EXTENSION('{folder}/extension')",
    "SELECT fts3_tokenizer('simple')",
    "SELECT optimize(old_notes) FROM old_notes",
]


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def unchanged(shop):
    before = contents(shop.parent)
    yield shop.parent
    assert contents(shop.parent) == before


@pytest.mark.parametrize("sql", WRITES + OTHER_REFUSALS)
async def test_what_is_not_a_read_is_refused(sandbox, unchanged, sql):
    result = await run(sandbox, sql.format(folder=unchanged))
    assert outcome(result) == ("refused", "not_read_only")
    assert outcome(await run(sandbox, "SELECT y FROM t")) == ("error", "unknown_column")


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize("sql", ["SELECT 1; DELETE FROM t", "SELECT ';'; SELECT 2"])
async def test_a_second_statement_is_refused(sandbox, sql):
    assert outcome(await run(sandbox, sql)) == ("refused", "multiple_statements")


@pytest.mark.usefixtures("unchanged")
@pytest.mark.parametrize(
    "sql",
    [
        "WITH u AS (UPDATE t SET x=1 RETURNING *) SELECT * FROM u",
        "SELECT * INTO copy FROM t",
        "SELECT * FROM t FOR UPDATE",
        "/*!50000 DROP TABLE t */",
    ],
)
async def test_another_dialects_write_is_a_mistake_here(sandbox, sql):
    assert (await run(sandbox, sql)).status == "error"


@pytest.mark.parametrize("layer", ["engine", "authorizer"])
def test_each_layer_stops_writes_without_the_other(tmp_path, layer):
    path = create(tmp_path / "shop.sqlite", SHOP)
    before = contents(tmp_path)
    if layer == "engine":
        # No memory is named, since SQLite's heap limit would bind this whole process.
        connection, _ = open_read_only(
            locate("db", DatabaseSettings(url=str(path)), Limits())._replace(memory_bytes=0)
        )
    else:
        connection = sqlite3.connect(path, isolation_level=None)
        connection.set_authorizer(Authorizer())
    with closing(connection):
        for sql in WRITES:
            with pytest.raises(sqlite3.DatabaseError):
                connection.execute(sql.format(folder=tmp_path))
    assert contents(tmp_path) == before
