"""Servers as they are run in production: restricted accounts, few connections, locks."""

import asyncio
import socket
import time
from contextlib import closing
from urllib.parse import quote

import pytest

from marsql_core.contracts.errors import DatabaseUnavailable, Overloaded, SettingsError, Unavailable
from marsql_sandbox import runner
from marsql_sandbox.worker.wire import Unreadable
from tests.databases import PASSWORD
from tests.sandbox.databases import outcome, rows, run
from tests.sandbox.engines.engines import CROSS_JOIN, MY, PG, SERVERS, connection_to, on, read
from tests.servers import wait_until

PEOPLE = """
CREATE TABLE people (id integer, ssn text);
CREATE TABLE vault (id integer);
CREATE TABLE ledger (id integer);
CREATE VIEW dossier AS SELECT ssn AS code FROM people
"""


def account(engine, connections=10):
    """The URL of a new database, for an account that may read only part of it."""
    name, _ = engine.create(PEOPLE)
    user = {
        "postgresql": f"ROLE {name} LOGIN PASSWORD '{PASSWORD}' CONNECTION LIMIT",
        "mysql": f"USER {name} IDENTIFIED BY '{PASSWORD}' WITH MAX_USER_CONNECTIONS",
    }[engine.dialect]
    grants = f"GRANT SELECT (id) ON people TO {name}; GRANT SELECT ON dossier TO {name}"
    engine.server.run(name, f"CREATE {user} {connections}; {grants}")
    return engine.server.url(name, user=name)


@on(PG)
async def test_a_rule_may_name_what_is_also_revoked(engine, open_sandbox):
    sandbox = open_sandbox(account(engine), hide=["people.ssn", "vault"])
    assert (await sandbox.schema("db")).column_names() == {"people": ["id"]}
    assert await rows(sandbox, "SELECT * FROM people") == []
    assert outcome(await run(sandbox, "SELECT * FROM dossier")) == ("refused", "access_denied")


@on(MY)
async def test_a_rule_on_what_the_server_does_not_list_says_so(engine, open_sandbox):
    with pytest.raises(SettingsError, match="revoked"):
        await open_sandbox(account(engine), hide=["people.ssn"]).verify("db")


@on(SERVERS)
async def test_queries_wait_for_the_connections_that_the_server_allows(engine, open_sandbox):
    sandbox = open_sandbox(account(engine, connections=1), max_connections=2)
    sleep = "pg_sleep" if engine.dialect == "postgresql" else "SLEEP"
    found = await asyncio.gather(*(rows(sandbox, f"SELECT {n}, {sleep}(0.2)") for n in range(10)))
    assert [row[0] for [row] in found] == list(range(10))


@on(SERVERS)
async def test_a_server_with_no_connection_to_spare_is_overloaded(engine, open_sandbox):
    url = account(engine, connections=1)
    with closing(connection_to(url)), pytest.raises(Overloaded):
        await run(open_sandbox(url, max_connections=1), "SELECT 1")


@on(SERVERS)
async def test_closing_stops_the_queries_on_the_server(engine, open_sandbox):
    sandbox = open_sandbox(engine.shop, max_connections=1)
    tasks = [asyncio.create_task(run(sandbox, f"{CROSS_JOIN} LIMIT {n}")) for n in (1, 2)]
    await asyncio.to_thread(wait_until, engine.server.busy, 15)
    await sandbox.aclose()
    errors = await asyncio.gather(*tasks, return_exceptions=True)
    assert [type(error) for error in errors] == [Unavailable, Unavailable]
    wait_until(lambda: not engine.server.busy(), 1)


@on(PG)
def test_the_server_looks_out_for_a_client_that_has_died(unguarded):
    assert read(unguarded, "SHOW client_connection_check_interval").rows == [["500ms"]]


@pytest.mark.parametrize("hide", [[], ["t.x"]])
async def test_the_queue_behind_a_silent_server_fails_with_it(open_sandbox, monkeypatch, hide):
    pytest.importorskip("psycopg")
    monkeypatch.setattr(runner, "PREPARE_S", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://ann@127.0.0.1:{silent.getsockname()[1]}/shop"
        sandbox, started = open_sandbox(url, hide=hide, max_connections=2), time.monotonic()
        queries = (run(sandbox, f"SELECT {n}") for n in range(40))
        errors = await asyncio.gather(*queries, return_exceptions=True)
    assert {type(error) for error in errors} == {DatabaseUnavailable}
    assert time.monotonic() - started < 5


@on(PG)
async def test_a_locked_table_under_a_view_is_still_described(engine, open_sandbox):
    with closing(engine.server.connect("shop")) as writer:
        writer.execute("BEGIN; LOCK TABLE t")
        assert (await open_sandbox(engine.shop).schema("db")).column_names()["v"] == ["x"]


@on(SERVERS)
def test_a_name_and_a_password_may_have_any_letters(engine):
    password, phrase = "grün Tür+密码", {"postgresql": "PASSWORD", "mysql": "IDENTIFIED BY"}
    name, _ = engine.create(f"""CREATE USER "jürgen" {phrase[engine.dialect]} '{password}';
        CREATE TABLE t (i int); GRANT SELECT ON t TO "jürgen" """)
    with closing(connection_to(engine.server.url(name, "jürgen", quote(password)))) as connection:
        assert read(connection, "SELECT count(*) FROM t").rows == [[0]]


@on(SERVERS)
def test_masking_does_not_tell_that_the_password_is_the_name(engine):
    with pytest.raises(Unreadable, match=r"user .admin"):
        connection_to(engine.server.url("shop", password="admin"))


async def test_a_namespace_with_nothing_in_it_is_warned_of(engine, open_sandbox, caplog):
    await open_sandbox(engine.shop, schemas=["pubilc"]).schema("db")
    assert "'pubilc' has no table" in caplog.text
