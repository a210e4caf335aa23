"""An engine that cannot finish every trajectory in time still gives an answer."""

import asyncio
import math
from contextlib import asynccontextmanager

import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql_core.contracts.answers import Question
from marsql_core.contracts.errors import DeadlineExceeded, Overloaded
from marsql_core.contracts.models import ModelInfo
from marsql_orchestrator import orchestrator
from marsql_orchestrator.pacing import Pace
from tests.core.test_styles import CAPABLE
from tests.engines.mock_server import mock_server, refusal
from tests.scripted import giving, solution

SLOW = ModelInfo(name="m", abilities=CAPABLE.replace(tokens_a_second=10))
FAST = ModelInfo(name="m", abilities=CAPABLE.replace(tokens_a_second=200))


@pytest.mark.parametrize(
    ("model", "seconds", "first"),
    [
        (FAST, 10, 16),
        (ModelInfo(name="not probed"), 10, 16),
        (SLOW, math.inf, 1),
        (SLOW.replace(embedded=True), math.inf, 16),
        (SLOW.replace(embedded=True), 3600, 16),
        (SLOW.replace(embedded=True), 100, 1),
    ],
)
def test_the_first_wave_is_all_of_them_unless_the_engine_is_slow(model, seconds, first):
    assert Pace(model).wave(16, seconds) == first


@pytest.mark.parametrize(("finished", "seconds", "size"), [(2, 100, 8), (2, 12, 0), (0, 100, 0)])
def test_a_later_wave_is_what_the_last_shows_to_fit(finished, seconds, size):
    pace = Pace(SLOW.replace(embedded=True))
    pace.record(finished, 20)
    assert pace.wave(14, seconds) == size


@pytest.fixture
def asking(bookshop):
    @asynccontextmanager
    async def assemble(url, watched=False):
        settings = configure(None, {"databases.shop.url": str(bookshop)}, engine_url=url)
        async with Assembly(settings, watched=watched) as assembly:
            await assembly.sandbox.schema("shop")
            plain = {"database": "shop", "question": "?", "grounder": "none", "selector": "vote"}
            yield lambda **fields: assembly.pipeline.ask(Question(**plain | fields))

    return assemble


async def test_an_engine_that_finishes_nothing_is_left_with_fewer(asking, cast):
    waiting = []

    async def once_few_are_left():
        waiting.append(1)
        try:
            await asyncio.sleep(1)
            while len(waiting) > 4:  # noqa: ASYNC110 (each call is a task of the server's)
                await asyncio.sleep(0.01)
            return solution(giving(1))
        finally:
            waiting.pop()

    cast.stage([once_few_are_left])
    async with asking(cast.url) as ask:
        answer = await ask(timeout_s=6)
    assert (answer.sql, answer.candidates[0].votes) == (giving(1), 4)
    assert "time for 4 of 16 trajectories" in answer.warnings[0].message


async def test_a_question_that_is_watched_has_no_default_deadline(asking, cast, monkeypatch):
    async def late():
        await asyncio.sleep(0.6)
        return solution(giving(1))

    monkeypatch.setattr(orchestrator, "SERVER_TIMEOUT_S", 0.3)
    cast.stage([late])
    async with asking(cast.url, watched=True) as ask:
        assert (await ask(trajectories=1)).sql == giving(1)
    async with asking(cast.url) as ask:
        with pytest.raises(DeadlineExceeded, match="engine"):
            await ask(trajectories=1)


async def test_endless_429s_are_named_as_the_cause(asking):
    with mock_server(refusal(429, "Slow down")) as server:
        async with asking(server.url) as ask:
            with pytest.raises(Overloaded, match="429: Slow down"):
                await ask(timeout_s=2)
