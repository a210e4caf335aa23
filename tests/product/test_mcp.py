"""The SDK's own client drives `marsql mcp`."""

import os
import socket
import subprocess

import httpx
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.scripted import solution
from tests.servers import free_port, wait_until
from tests.stack import MARSQL

pytestmark = pytest.mark.slow

COUNT = "SELECT COUNT(*) FROM books"


def command(bookshop, cast):
    return [*MARSQL, "mcp", f"--db={bookshop}", f"--engine-url={cast.url}", "-n", "2"]


async def test_an_assistant_lists_describes_asks_and_runs_over_stdio(bookshop, cast):
    cast.stage([solution(COUNT)])
    program, *arguments = command(bookshop, cast)
    server = StdioServerParameters(command=program, args=arguments, env=dict(os.environ))
    async with Client(server) as client:

        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).structured_content

        tools = (await client.list_tools()).tools
        assert {t.name for t in tools} == {"list_databases", "describe", "ask", "run_sql"}
        assert all(tool.annotations.read_only_hint for tool in tools)
        assert await call("list_databases") == {
            "result": [{"name": "bookshop", "dialect": "sqlite"}]
        }
        described = (await call("describe", tables=["Genres"]))["result"]
        assert ("'Travel'" in described, "books" in described) == (True, False)

        answer = await call("ask", question="How many books are there?")
        assert (answer["sql"], answer["result"]["rows"]) == (COUNT, [[10]])
        cast.calls.clear()
        await call("ask", question="And in 2024?", conversation_id=answer["conversation_id"])
        assert "How many books are there?" in str(cast.calls)

        assert (await call("run_sql", sql="SELECT 9007199254740993"))["rows"] == [[2**53 + 1]]
        assert (await call("run_sql", sql="DELETE FROM books"))["status"] == "refused"
        unknown = await client.call_tool("describe", {"database": "zoo"})
        assert (unknown.is_error, "unknown_database" in unknown.content[0].text) == (True, True)


@pytest.fixture
def over_http(bookshop, cast):
    port = free_port()
    key = ["secret=k", "databases=bookshop", "can=ask"]
    flags = [
        "--http",
        f"--port={port}",
        f"--db=other={bookshop}",
        *(f"--set=keys.a.{s}" for s in key),
    ]

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([*command(bookshop, cast), *flags]) as process:
        try:
            wait_until(listening, 60)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.terminate()


async def test_over_http_a_key_is_needed_and_its_limits_hold(over_http, cast):
    cast.stage([solution(COUNT)])
    async with httpx.AsyncClient(timeout=60) as keyless:
        assert (await keyless.post(over_http, json={})).status_code == 401
    async with (
        httpx2.AsyncClient(headers={"Authorization": "Bearer k"}, timeout=60) as http,
        Client(streamable_http_client(over_http, http_client=http)) as client,
    ):
        answer = await client.call_tool("ask", {"question": "How many books are there?"})
        assert answer.structured_content["result"]["rows"] == [[10]]
        for tool, arguments in [("run_sql", {"sql": COUNT}), ("describe", {"database": "other"})]:
            assert "forbidden" in (await client.call_tool(tool, arguments)).content[0].text
