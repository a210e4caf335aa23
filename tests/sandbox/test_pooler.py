"""A user's PostgreSQL behind PgBouncer in transaction mode."""

import asyncio

import pytest

from marsql_core.contracts.results import SandboxQuery
from marsql_core.contracts.values import ValueSearch
from tests.pgbouncer import pgbouncer
from tests.sandbox.databases import rows
from tests.servers import wait_until

pytestmark = pytest.mark.slow

STAFF = """
    CREATE TABLE staff (id int PRIMARY KEY, town text, salary int);
    INSERT INTO staff SELECT n, 'Lisbon', n FROM generate_series(1, 5000) n
"""


@pytest.fixture(scope="module")
def pooler(postgresql_server):
    with pgbouncer(postgresql_server) as running:
        running.create("pooled", STAFF)
        yield running


async def test_it_is_described_searched_and_queried_under_its_rules(pooler, open_sandbox):
    sandbox = open_sandbox(pooler.url("pooled"), hide=["staff.salary"], max_connections=2)
    assert (await sandbox.schema("db")).column_names() == {"staff": ["id", "town"]}
    for _ in range(8):
        sums = (rows(sandbox, f"SELECT COUNT(*) + {n} FROM staff") for n in (0, 1))
        assert await asyncio.gather(*sums) == [[[5000]], [[5001]]]
    whole = await sandbox.execute(SandboxQuery(database="db", sql="SELECT * FROM staff"))
    assert whole.total_rows == 5000
    hidden = await sandbox.execute(SandboxQuery(database="db", sql="SELECT salary FROM staff"))
    assert hidden.status == "refused"
    found = await sandbox.find_values(ValueSearch(database="db", text="Who works in lisbon?"))
    assert [each.value for each in found.values] == ["Lisbon"]
    assert pooler.run("pooled", "SHOW statement_timeout") == [("0",)]


async def test_a_query_that_is_late_or_abandoned_ends_on_the_server(
    pooler, postgresql_server, open_sandbox
):
    sandbox = open_sandbox(pooler.url("pooled"))
    sleep = SandboxQuery(database="db", sql="SELECT pg_sleep(60)")
    sleeping = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'"

    def is_running():
        return bool(postgresql_server.run(None, sleeping))

    assert (await sandbox.execute(sleep.replace(timeout_s=0.3))).status == "timeout"
    assert not is_running()
    abandoned = asyncio.create_task(sandbox.execute(sleep))
    await asyncio.to_thread(wait_until, is_running)
    abandoned.cancel()
    await asyncio.to_thread(wait_until, lambda: not is_running(), 15)
    assert await rows(sandbox, "SELECT 1") == [[1]]
