"""One database's trouble or size costs no more than it must."""

import asyncio
import socket

import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql_core.contracts.answers import Question
from marsql_core.contracts.errors import Overloaded
from tests.sandbox.databases import NUMBERS
from tests.scripted import giving, solution


def question(database, **fields):
    return Question(database=database, question="Which?", trajectories=1, **fields)


async def test_a_database_that_hangs_fills_only_its_own_queue(bookshop, cast):
    pytest.importorskip("psycopg")
    cast.stage([solution(giving(1))])
    with socket.create_server(("127.0.0.1", 0)) as silent:
        chosen = {
            "databases.well.url": str(bookshop),
            "databases.sick.url": f"postgresql://ann@127.0.0.1:{silent.getsockname()[1]}/shop",
            "limits.questions": 1,
            "limits.queued_questions": 1,
        }
        async with Assembly(configure(None, chosen, engine_url=cast.url)) as assembly:
            ask = assembly.pipeline.ask
            *waiting, last = [asyncio.create_task(ask(question("sick"))) for _ in range(3)]
            with pytest.raises(Overloaded):
                await last
            assert (await ask(question("well"))).sql == giving(1)
            assert "'sick'" in (await assembly.pipeline.ready())[0]
            ended = await asyncio.gather(*waiting, return_exceptions=True)
    assert [error.code for error in ended] == ["database_unavailable"] * 2


async def test_a_long_result_is_read_to_its_end_once(bookshop, cast, monkeypatch):
    cast.stage([solution(f"{NUMBERS} SELECT i, (SELECT max(id) FROM books) FROM n LIMIT 20000")])
    chosen = {"databases.shop.url": str(bookshop)}
    async with Assembly(configure(None, chosen, engine_url=cast.url)) as assembly:
        execute, modes = assembly.sandbox.execute, []

        async def noting(query):
            modes.append(query.mode)
            return await execute(query)

        monkeypatch.setattr(assembly.sandbox, "execute", noting)
        answer = await assembly.pipeline.ask(question("shop"))
    result = answer.result
    assert (len(result.rows), result.total_rows, modes.count("whole")) == (1000, 20000, 1)
    assert result.fingerprint == answer.candidates[0].result.fingerprint is not None


async def test_the_warnings_of_the_winning_result_are_the_answers(pipeline, cast):
    cast.stage([solution("""SELECT count(*) FROM books WHERE "titel" = 'x'""")] * 4)
    answer = await pipeline.ask(question("bookshop"))
    assert any("title" in warning.message for warning in answer.warnings)
