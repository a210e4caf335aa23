"""Merging, the result cache and the queue."""

import asyncio
import sqlite3
from contextlib import aclosing, closing

import httpx
import pytest

from marsql_core.contracts.errors import Overloaded
from marsql_core.contracts.results import Result, ResultColumn
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.cache import ResultCache
from marsql_sandbox.queueing import QueryQueue
from marsql_sandbox.sandbox import LocalSandbox
from marsql_sandbox.worker.wire import QuerySpec
from tests.sandbox.conftest import served
from tests.sandbox.databases import ENDLESS, NUMBERS, SHOP, STUCK, create, query, rows, run

DICE = "SELECT random()"


def spec(sql):
    return QuerySpec(sql, False, "whole", 30, 10, 1000)


def sandbox_with(path, limits=None, **settings):
    database = DatabaseSettings(url=str(path), **settings)
    return LocalSandbox({"db": database, "other": database}, limits or Limits())


def commit(path, sql):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(sql)


class Held:
    """Executions that end only when released."""

    def __init__(self):
        self.started, self.cancelled, self.release = 0, 0, asyncio.Event()

    async def __call__(self):
        self.started += 1
        number = self.started
        try:
            await self.release.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        return number

    async def join(self, queue, sql="SELECT 1"):
        task = asyncio.create_task(queue.share(spec(sql), self))
        await asyncio.sleep(0.01)
        return task


async def test_equal_queries_that_arrive_together_run_once(open_sandbox, shop):
    sandbox = open_sandbox(shop)
    together = await asyncio.gather(*(rows(sandbox, DICE) for _ in range(16)))
    assert all(each == together[0] for each in together)
    assert await rows(sandbox, DICE) != together[0]


@pytest.mark.parametrize(("unchanging", "executions"), [(False, [1, 2, 2]), (True, [1, 1, 1])])
async def test_only_on_unchanging_data_does_a_query_join_one_that_began(unchanging, executions):
    queue, held = QueryQueue("db", 8, 8, unchanging), Held()
    callers = [await held.join(queue) for _ in range(3)]
    held.release.set()
    assert await asyncio.gather(*callers) == executions


async def test_a_shared_query_is_stopped_only_when_its_last_caller_leaves():
    queue, held = QueryQueue("db", 8, 8, unchanging=True), Held()
    first, second = await held.join(queue), await held.join(queue)
    first.cancel()
    await asyncio.sleep(0.01)
    assert (held.cancelled, second.done()) == (0, False)
    second.cancel()
    third = await held.join(queue)
    held.release.set()
    assert (held.cancelled, await third) == (1, 2)


async def test_no_more_queries_run_than_there_are_connections():
    queue, held = QueryQueue("db", 2, 8, unchanging=False), Held()
    callers = [await held.join(queue, f"SELECT {n}") for n in range(5)]
    assert held.started == 2
    held.release.set()
    assert await asyncio.gather(*callers) == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("unchanging", "count"), [(False, 0), (True, 3)])
async def test_only_a_database_declared_unchanging_is_cached(tmp_path, unchanging, count):
    path = create(tmp_path / "shop.sqlite", SHOP)
    async with aclosing(sandbox_with(path, unchanging=unchanging)) as sandbox:
        await rows(sandbox, "SELECT count(*) FROM t")
        commit(path, "DELETE FROM t")
        assert await rows(sandbox, "SELECT count(*) FROM t") == [[count]]
        elsewhere = query("SELECT count(*) FROM t").replace(database="other")
        assert (await sandbox.execute(elsewhere)).rows == [[0]]


async def test_the_cache_tells_row_limits_apart_and_keeps_no_dice(shop):
    async with aclosing(sandbox_with(shop, unchanging=True)) as sandbox:
        assert len(await rows(sandbox, "SELECT * FROM t", max_rows=1)) == 1
        assert len(await rows(sandbox, "SELECT * FROM t")) == 3
        assert await rows(sandbox, DICE) != await rows(sandbox, DICE)


def test_the_cache_drops_the_least_recently_used_and_keeps_no_time_out():
    cache = ResultCache(most_bytes=50_000)
    result = Result(status="ok", columns=[ResultColumn(name="x", type="text")], rows=[["x" * 2000]])
    keys = [("db", spec(f"SELECT {n}")) for n in range(100)]
    for key in keys:
        cache.put(key, result)
        cache.get(keys[0])
    kept = [n for n, key in enumerate(keys) if cache.get(key)]
    assert kept == [0, *range(91, 100)]
    cache.put(keys[1], Result(status="timeout", error={"code": "timeout", "message": ""}))
    assert cache.get(keys[1]) is None


async def test_a_batch_gives_slow_and_stuck_queries_their_own_time(open_sandbox, shop):
    slow = f"{NUMBERS} SELECT max(i) FROM (SELECT i FROM n LIMIT 1000000)"
    queries = [query(f"SELECT {n}") for n in range(100)]
    queries[10:13] = query(slow), query(STUCK, timeout_s=0.2), query("DROP TABLE t")
    results = await open_sandbox(shop).execute_batch(queries)
    assert [result.status for result in results[10:13]] == ["ok", "timeout", "refused"]
    expected = [*range(10), 1000000, *range(13, 100)]
    assert [result.rows[0][0] for result in results if result.ok] == expected


async def test_a_full_queue_refuses_its_own_database_alone_until_it_drains(shop):
    async with aclosing(sandbox_with(shop, Limits(queued_queries=1), max_connections=1)) as sandbox:
        slow = [asyncio.create_task(run(sandbox, f"{ENDLESS} -- {n}")) for n in range(2)]
        await asyncio.sleep(0)
        with pytest.raises(Overloaded, match="queued_queries"):
            await sandbox.execute_batch([query("SELECT 1")])
        assert (await sandbox.execute(query("SELECT 1").replace(database="other"))).ok
        for task in slow:
            task.cancel()
        await asyncio.wait(slow)
        assert await rows(sandbox, "SELECT 1") == [[1]]


async def test_over_http_a_full_queue_is_429_with_retry_after(shop):
    with served(sandbox_with(shop, Limits(queued_queries=1), max_connections=1)) as url:
        async with httpx.AsyncClient(base_url=url, timeout=30) as http:
            body = {"database": "db", "sql": ENDLESS, "timeout_s": 1}
            replies = await asyncio.gather(*(http.post("/v1/execute", json=body) for _ in range(3)))
    seen = sorted((reply.status_code, reply.headers.get("Retry-After")) for reply in replies)
    assert seen == [(200, None), (200, None), (429, "1")]


async def test_quick_queries_together_also_wait_for_a_connection(shop):
    async with aclosing(sandbox_with(shop, max_connections=1)) as sandbox:
        slow = asyncio.create_task(run(sandbox, ENDLESS))
        await asyncio.sleep(0.01)
        quick = [query(f"SELECT {n}") for n in range(3)]
        held_up = [asyncio.create_task(sandbox.execute(each)) for each in quick]
        held_up.append(asyncio.create_task(sandbox.execute_batch(quick)))
        for _ in range(5):
            elsewhere = (sandbox.execute(each.replace(database="other")) for each in quick)
            assert all(result.ok for result in await asyncio.gather(*elsewhere))
        assert not any(task.done() for task in held_up)
        slow.cancel()
        *alone, batch = await asyncio.gather(*held_up)
        assert [result.rows for result in alone + batch] == [[[0]], [[1]], [[2]]] * 2
