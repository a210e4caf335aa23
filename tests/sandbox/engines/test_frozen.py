"""A server that takes connections and answers nothing."""

import asyncio
from contextlib import suppress

import pytest

from marsql_core.contracts.errors import DatabaseUnavailable
from marsql_sandbox import watch
from tests.sandbox.databases import outcome, rows, run
from tests.sandbox.engines.engines import CROSS_JOIN, SERVERS, on

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _hasty(monkeypatch):
    monkeypatch.setattr(watch, "QUIET_S", 0.1)
    monkeypatch.setattr(watch, "ANSWER_S", 1)


@on(SERVERS)
async def test_all_that_needs_a_frozen_server_fails_until_it_is_back(engine, open_sandbox):
    sandbox = open_sandbox(engine.shop, unchanging=True)
    await sandbox.schema("db")
    with engine.server.frozen():
        for call in run(sandbox, "SELECT 1"), sandbox.schema("db"), sandbox.ready():
            with pytest.raises(DatabaseUnavailable, match="stopped answering"):
                await call
    async with asyncio.timeout(20):
        while True:
            with suppress(DatabaseUnavailable):
                assert await rows(sandbox, "SELECT 1") == [[1]]
                break
            await asyncio.sleep(0.05)
    assert await sandbox.ready() == []


@on(SERVERS)
async def test_a_slow_query_is_not_taken_for_a_frozen_server(engine, open_sandbox):
    sandbox = open_sandbox(engine.shop, max_connections=1)
    assert outcome(await run(sandbox, CROSS_JOIN, timeout_s=2.5)) == ("timeout", "timeout")
