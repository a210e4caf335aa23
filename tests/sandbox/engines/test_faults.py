import asyncio
import sys
import time
from contextlib import closing

import pytest

from marsql_core.contracts.errors import DatabaseUnavailable, InvalidDatabase
from marsql_sandbox.worker.wire import OutOfTime, Unreadable
from tests.databases import PASSWORD
from tests.sandbox.databases import outcome, rows, run, sandbox_of
from tests.sandbox.engines.engines import (
    ALL,
    CROSS_JOIN,
    DUCK,
    ENDLESS_ROWS,
    MY,
    PG,
    SERVERS,
    STORING,
    TRINO,
    cases,
    connection_to,
    on,
    read,
)
from tests.servers import free_port, wait_until

RECURSION = "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT 1 - i FROM r) SELECT count(*) FROM r"
ENDLESS = [
    (STORING, RECURSION),
    (ALL, CROSS_JOIN),
    (ALL, ENDLESS_ROWS),
    (PG, "SELECT pg_sleep(60)"),
    (MY, "SELECT SLEEP(60)"),
]


async def until(condition, seconds=5):
    return await asyncio.to_thread(wait_until, condition, seconds)


async def in_flight(engine, shop):
    """A long query, once the server is running it."""
    await run(shop, "SELECT 1")
    task = asyncio.create_task(run(shop, CROSS_JOIN))
    await asyncio.sleep(0.2)
    await until(engine.server.busy)
    return task


@cases("sql", *ENDLESS)
async def test_a_query_times_out_and_no_longer_runs(engine, shop, sql):
    await run(shop, "SELECT 1")
    started = time.monotonic()
    seconds = 2 if engine.dialect == "trino" else 0.3  # or it would end while it is planned
    assert outcome(await run(shop, sql, timeout_s=seconds)) == ("timeout", "timeout")
    assert time.monotonic() - started < seconds + 1
    await until(lambda: not engine.server.busy(), 5 if engine.dialect == "trino" else 1)


@cases("sql", *ENDLESS)
def test_the_engine_stops_a_query_with_no_worker_to_kill(unguarded, sql):
    with pytest.raises(OutOfTime):
        read(unguarded, sql, seconds=0.2)
    assert read(unguarded, "SELECT 1").rows == [[1]]


@on(SERVERS + TRINO)
async def test_a_caller_that_gives_up_stops_its_query_on_the_server(engine, shop):
    (await in_flight(engine, shop)).cancel()
    await until(lambda: not engine.server.busy(), 15)


@on(SERVERS + TRINO)
async def test_cancelling_a_session_that_has_gone_touches_no_other(engine, shop, unguarded):
    task = await in_flight(engine, shop)
    unguarded.cancel(unguarded.session)
    await asyncio.sleep(0.1)
    assert not task.done()
    task.cancel()
    await until(lambda: not engine.server.busy(), 15)


async def test_a_preview_does_not_drain_an_endless_result(engine, shop):
    result = await run(shop, ENDLESS_ROWS, mode="preview", max_rows=5, timeout_s=10)
    assert (len(result.rows), result.truncated, result.total_rows) == (5, True, None)
    await until(lambda: not engine.server.busy(), 5 if engine.dialect == "trino" else 1)


async def test_a_plan_is_returned_and_its_query_is_not_run(shop, unguarded):
    assert await rows(shop, CROSS_JOIN, explain=True, timeout_s=5)
    assert read(unguarded, f"EXPLAIN ANALYZE {CROSS_JOIN}", explain=True).rows


@cases("sql", (STORING, "SELECT repeat('x', 2000000000)"))
async def test_a_huge_value_is_too_large_and_the_next_query_works(shop, sql):
    assert (await run(shop, sql)).status == "too_large"
    assert len((await rows(shop, "SELECT repeat('x', 1000000)"))[0][0]) == 1_000_000


@on(SERVERS)
async def test_a_dropped_connection_fails_only_its_query(engine, shop):
    task = await in_flight(engine, shop)
    engine.server.disconnect(*engine.server.busy())
    with pytest.raises(DatabaseUnavailable, match=r"lost|interrupted"):
        await task
    assert await rows(shop, "SELECT 1") == [[1]]


@on(SERVERS)
async def test_a_restart_fails_only_the_queries_in_flight(engine, shop):
    task = await in_flight(engine, shop)
    assert await rows(shop, "SELECT 1") == [[1]]
    await asyncio.to_thread(engine.server.stop)
    try:
        with pytest.raises(DatabaseUnavailable):
            await task
    finally:
        engine.server.start()
    assert await asyncio.gather(*(rows(shop, f"SELECT {n}") for n in (1, 2))) == [[[1]], [[2]]]


@cases("lock", (PG, "BEGIN; LOCK TABLE t"), (MY, "LOCK TABLES t WRITE"))
def test_a_lock_times_out_as_an_outage(engine, unguarded, lock):
    with closing(engine.server.connect("shop")) as writer:
        writer.cursor().execute(lock)
        with pytest.raises(Unreadable, match="locked"):
            read(unguarded, "SELECT * FROM t", seconds=1.5)


@on(SERVERS)
@pytest.mark.parametrize("fault", ["password", "port", "option"])
def test_a_failure_to_connect_shows_no_password(engine, fault):
    url = {
        "password": engine.server.url("shop", password=f"{PASSWORD}8"),
        "port": engine.shop.replace(str(engine.server.port), str(free_port())),
        "option": f"{engine.shop}?{PASSWORD}=1",
    }[fault]
    with pytest.raises(Unreadable) as raised:
        connection_to(url)
    assert PASSWORD not in str(raised.value)


@cases("scheme", (PG, "postgres"), (PG, "postgresql+psycopg2"), (MY, "mariadb"), (MY, "mysql+x"))
def test_a_url_may_name_any_driver(engine, scheme):
    with closing(connection_to(engine.shop.replace(engine.dialect, scheme))) as connection:
        assert read(connection, "SELECT 1").ok


@on(PG)
def test_the_options_of_a_url_are_kept(engine):
    with pytest.raises(Unreadable, match="SSL"):
        connection_to(f"{engine.shop}?sslmode=require")


@pytest.mark.parametrize("password", ["pa@ss", "pa@s/s", "pa@s/s?x"])
def test_a_password_with_a_bare_at_sign_is_not_taken_for_a_host(password):
    with pytest.raises(InvalidDatabase, match="%40"):
        sandbox_of(f"postgresql://ann:{password}@127.0.0.1/shop")


@pytest.mark.parametrize(
    ("url", "driver", "extra"),
    [
        ("postgres://127.0.0.1/a", "psycopg", "postgres"),
        ("mariadb://127.0.0.1/a", "pymysql", "mysql"),
        ("a.ddb", "duckdb", "duckdb"),
        ("a.csv", "duckdb", "files"),
        ("trino://127.0.0.1/a", "trino", "trino"),
    ],
)
def test_a_missing_driver_names_its_extra(monkeypatch, url, driver, extra):
    monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(InvalidDatabase, match=rf"marsql\[{extra}\]"):
        sandbox_of(url)


def test_a_missing_duckdb_file_is_not_created_and_another_file_is_named(tmp_path):
    with pytest.raises(Unreadable, match="does not exist"):
        connection_to(f"duckdb:///{tmp_path}/missing")
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.duckdb").write_text("notes")
    with pytest.raises(Unreadable, match="is not a DuckDB database"):
        connection_to(str(tmp_path / "notes.duckdb"))


@on(DUCK)
def test_a_duckdb_path_may_hold_any_character(engine, tmp_path):
    odd = tmp_path / "my shöp #1?.duckdb"
    odd.write_bytes((engine.server.folder / "shop.duckdb").read_bytes())
    with closing(connection_to(str(odd))) as connection:
        assert read(connection, "SELECT count(*) FROM t").rows == [[3]]


@on(DUCK)
async def test_a_duckdb_file_is_unavailable_while_a_writer_has_it(engine, shop):
    with engine.server.connect("shop"), pytest.raises(DatabaseUnavailable, match="locked"):
        await run(shop, "SELECT 1", timeout_s=0.2)
    assert await rows(shop, "SELECT 1") == [[1]]
