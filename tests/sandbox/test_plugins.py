"""Kinds of database that come from plug-ins: the example's, one on a DB-API driver, broken ones."""

import subprocess
import sys

import pytest

from marsql_core.contracts.errors import BrokenPlugin, InvalidDatabase, MarsqlError
from marsql_core.contracts.results import SandboxQuery
from marsql_core.prompting.schema_text import schema_text
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.addresses import address_of
from marsql_sandbox.hints import finder
from marsql_sandbox.sandbox import LocalSandbox
from marsql_sandbox.sources import locate
from tests.plugins import declare, example_installed, visible
from tests.sandbox.databases import hints, outcome, rows, run, values

STAFF = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, name TEXT, salary INTEGER);
INSERT INTO staff VALUES (1, 'Annika', 999);
"""
REFUSED, DENIED = ("refused", "not_read_only"), ("refused", "access_denied")
# The sandbox's own modules, which are quicker for each worker to import than `marsql.plugins`.
KINDS = """
from marsql_sandbox.databases.dbapi import DbApiConnection
from marsql_sandbox.databases.kind import DatabaseKind

class Plain(DbApiConnection):
    def open(self):
        import duckdb
        return duckdb.connect(self.source.address, read_only=True)

class PlainFile(DatabaseKind):
    suffixes, connection = (".plain",), Plain

class Remote(DbApiConnection):
    def open(self):
        import psycopg
        return psycopg.connect(self.source.address)

class RemoteServer(DatabaseKind):
    title, default_namespace, connection = "Remote SQL", "public", Remote
    is_server, schemes, driver_scheme = True, ("far",), "postgresql"

class Faulty(DatabaseKind):
    suffixes, connection = (".faulty",), "absent_driver:Connection"

PLAIN, REMOTE, FAULTY = PlainFile(), RemoteServer(), Faulty()
"""


@pytest.fixture
def dump(tmp_path):
    (path := tmp_path / "staff.sql").write_text(STAFF)
    with example_installed(tmp_path):
        yield path


@pytest.fixture
def kinds(tmp_path, monkeypatch):
    monkeypatch.setattr(finder, "HINTS_S", 60)
    (tmp_path / "kinds.py").write_text(KINDS)
    points = {name: f"kinds:{name.upper()}" for name in ("plain", "remote", "faulty")}
    declare(tmp_path, "more-kinds", {"marsql.databases": points | {"gone": "absent_module:GONE"}})
    with visible(tmp_path):
        yield


async def test_the_examples_dump_is_described_queried_and_guarded(dump, open_sandbox):
    sandbox = open_sandbox(dump, hide=["staff.salary"])
    schema = await sandbox.schema("db")
    assert schema.dialect == "sqldump"
    assert "name TEXT -- e.g. 'Annika'\n);" in schema_text(schema, "annotated")
    assert await rows(sandbox, "SELECT * FROM staff") == [[1, "Annika"]]
    assert outcome(await run(sandbox, "SELECT salary FROM staff")) == DENIED
    assert outcome(await run(sandbox, "WITH a AS (SELECT 1) DELETE FROM staff")) == REFUSED
    dump.write_text(f"{STAFF} INSERT INTO staff VALUES (2, 'Bo', 1);")
    assert await rows(sandbox, "SELECT count(*) FROM staff") == [[2]]


async def test_a_dump_writes_nothing_as_it_loads_or_afterwards(dump, open_sandbox):
    sandbox, other = open_sandbox(f"sqldump:///{dump}"), dump.with_name("other.db")
    assert outcome(await run(sandbox, "WITH a AS (SELECT 1) DELETE FROM staff")) == REFUSED
    dump.write_text(f"ATTACH '{other}' AS other; CREATE TABLE other.t (x);")
    with pytest.raises(MarsqlError, match="cannot be loaded"):
        await run(sandbox, "SELECT 1")
    assert not other.exists()


async def check_standard_sql(sandbox):
    [table] = (await sandbox.schema("db")).tables
    assert [(c.name, c.examples) for c in table.columns] == [("id", [1]), ("name", ["Annika"])]
    assert await rows(sandbox, "SELECT * FROM staff") == [[1, "Annika"]]
    assert outcome(await run(sandbox, "SELECT salary FROM staff")) == DENIED
    assert outcome(await run(sandbox, "DELETE FROM staff")) == REFUSED
    assert outcome(await run(sandbox, "SELECT nmae FROM staff")) == ("error", "query_failed")
    assert [code for code, _ in await hints(sandbox, "SELECT 1 FROM staf")] == ["similar_table"]
    assert await values(sandbox, "Who is annika?") == ["Annika"]


async def test_a_file_needs_only_a_db_api_driver(kinds, tmp_path, open_sandbox):
    with pytest.importorskip("duckdb").connect(path := tmp_path / "staff.plain") as db:
        db.execute(STAFF)
    await check_standard_sql(open_sandbox(path, hide=["staff.salary"]))


@pytest.mark.slow
async def test_a_server_needs_only_a_db_api_driver(kinds, postgresql_server, open_sandbox):
    url = "far://" + postgresql_server.create("plugged", STAFF).partition("://")[2]
    await check_standard_sql(open_sandbox(url, hide=["staff.salary"]))


def test_a_plugins_server_is_known_by_its_name_and_by_its_schemes(kinds):
    one, other = address_of("remote://me:hunter2@localhost/a"), address_of("far://127.0.0.1/a")
    assert (str(one), one.is_same(other)) == ("remote://localhost:/a", True)


@pytest.mark.parametrize(
    ("location", "named"),
    [
        ("gone://localhost/a", "'gone' of more-kinds"),
        ("other://localhost/a", "'gone' of more-kinds"),
        ("{}/kinds.py", "'gone' of more-kinds"),
        ("{}/a.faulty", "'faulty' failed on 'bad'.*absent_driver"),
    ],
)
async def test_a_broken_plugin_is_named_and_stops_no_other_database(
    kinds, shop, tmp_path, location, named
):
    urls = {"bad": location.format(tmp_path), "db": str(shop)}
    sandbox = LocalSandbox({n: DatabaseSettings(url=url) for n, url in urls.items()}, Limits())
    try:
        await sandbox.verify_at_start()
        assert [each.name for each in await sandbox.databases()] == ["bad", "db"]
        assert await rows(sandbox, "SELECT count(*) FROM t") == [[3]]
        with pytest.raises(BrokenPlugin, match=named):
            await sandbox.execute(SandboxQuery(database="bad", sql="SELECT 1"))
    finally:
        await sandbox.aclose()


def test_the_error_for_an_unknown_scheme_lists_a_plugins_too(dump):
    with pytest.raises(InvalidDatabase, match="sqldump:///PATH"):
        locate("db", DatabaseSettings(url="oracle://localhost/a"), Limits())


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from marsql_core.sql.dialects import DIALECTS; DIALECTS.working()", "sqlglot sqlalchemy"),
        (
            "import marsql_sandbox.worker.main, marsql_sandbox.databases.sqlite.connection",
            "sqlglot pydantic importlib.metadata",
        ),
    ],
)
def test_neither_finding_a_dialect_nor_starting_a_worker_imports_much(code, heavy):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    imported = subprocess.check_output(command, text=True).split()
    assert {*heavy.split(), "psycopg", "pymysql", "duckdb"}.isdisjoint(imported)
