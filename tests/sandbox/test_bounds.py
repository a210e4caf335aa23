import asyncio

import pytest

from marsql_core.settings.sections import MIB
from tests.sandbox.databases import ENDLESS, NUMBERS, STUCK, outcome, rows, run

CROSS_JOIN = "SELECT count(*) FROM " + ", ".join(f"t t{number}" for number in range(30))


@pytest.mark.parametrize("sql", [ENDLESS, CROSS_JOIN, f"{NUMBERS} SELECT i FROM n", STUCK])
async def test_an_endless_query_times_out_and_the_next_one_works(sandbox, sql):
    async with asyncio.timeout(10):
        assert outcome(await run(sandbox, sql, timeout_s=0.1)) == ("timeout", "timeout")
    assert await rows(sandbox, "SELECT 1") == [[1]]


async def test_the_wait_for_a_worker_does_not_count_as_the_querys_time(open_sandbox, shop):
    sandbox = open_sandbox(shop, workers=1)
    slow, fast = await asyncio.gather(
        run(sandbox, ENDLESS, timeout_s=1), run(sandbox, "SELECT 1", timeout_s=0.2)
    )
    assert (slow.status, fast.status) == ("timeout", "ok")


async def test_a_huge_value_is_too_large(sandbox):
    result = await run(sandbox, "SELECT zeroblob(2000000000)")
    assert outcome(result) == ("too_large", "value_too_large")
    assert "limits.result_bytes" in result.error.message


async def test_a_cell_of_a_megabyte_arrives_whole(sandbox):
    assert await rows(sandbox, "SELECT hex(zeroblob(500000))") == [["0" * 10**6]]


async def test_only_the_rows_returned_count_against_the_results_size(open_sandbox, shop):
    sandbox = open_sandbox(shop, result_bytes=10_000)
    sql = f"{NUMBERS} SELECT zeroblob(1000) FROM n LIMIT 50"
    assert outcome(await run(sandbox, sql)) == ("too_large", "result_too_large")
    assert (await run(sandbox, sql, max_rows=2)).total_rows == 50


@pytest.mark.parametrize(
    "sql",
    [
        f"{NUMBERS} SELECT i, randomblob(100000) FROM n ORDER BY 2",
        "SELECT " + ", ".join(f"zeroblob(30000000 + {number})" for number in range(20)),
    ],
    ids=["sort", "row"],
)
async def test_a_query_past_the_memory_cap_is_too_large_and_the_next_works(open_sandbox, shop, sql):
    sandbox = open_sandbox(shop, worker_memory_bytes=128 * MIB)
    assert outcome(await run(sandbox, sql)) == ("too_large", "out_of_memory")
    assert await rows(sandbox, "SELECT 1") == [[1]]


async def test_too_many_distinct_rows_lose_only_their_fingerprint(open_sandbox, shop):
    sandbox = open_sandbox(shop, worker_memory_bytes=128 * MIB)
    result = await run(sandbox, f"{NUMBERS} SELECT i FROM n LIMIT 1000000", max_rows=2)
    assert (result.rows, result.truncated) == ([[1], [2]], True)
    assert (result.total_rows, result.fingerprint) == (1_000_000, None)
