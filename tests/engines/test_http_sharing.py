"""Calls that ask the same thing at the same moment."""

import asyncio

import pytest
from starlette.responses import JSONResponse

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import MarsqlError
from tests.engines.mock_server import HANG, QUESTION, ask, eventually, mocked, refusal, reply

LLAMA = JSONResponse({"data": [{"id": "small", "owned_by": "llamacpp"}], "total_slots": 4})
"""Its list of models and its properties, in one."""


def samples(body):
    count = body.get("n", 1)
    choices = [{"message": {"content": f"{body['seed']}+{n}"}} for n in range(count)]
    usage = {"prompt_tokens": 100, "completion_tokens": 5 * count}
    usage["prompt_tokens_details"] = {"cached_tokens": 30}
    return JSONResponse({"choices": choices, "usage": usage})


async def draw(engine, *seeds, affinity="q"):
    await engine.info()
    return await asyncio.gather(
        *(ask(engine, affinity=affinity, temperature=1, seed=s) for s in seeds)
    )


async def test_llama_cpp_is_asked_for_as_many_samples_at_once_as_it_has_slots():
    async with mocked(samples, models=LLAMA) as (engine, server):
        replies = await draw(engine, 3, 1, 4, 2, 9)
    assert "/props" in [request.url.path for request in server.requests]
    assert [each.text for each in replies] == ["1+2", "1+0", "1+3", "1+1", "9+0"]
    spent = Tokens.total(each.usage for each in replies)
    assert spent == Tokens(prompt_tokens=500, cached_tokens=360, completion_tokens=25)


async def test_another_server_is_sent_each_sample_alone():
    async with mocked(samples) as (engine, _):
        assert [each.text for each in await draw(engine, 1, 2)] == ["1+0", "2+0"]


async def test_two_questions_share_nothing():
    async with mocked(samples, models=LLAMA) as (engine, server):
        await asyncio.gather(draw(engine, 1, affinity="a"), draw(engine, 2, affinity="b"))
    assert [body.get("n") for body in server.bodies] == [None, None]


@pytest.mark.parametrize("to_several", [refusal(400, "n is over the slots"), reply("1+0")])
async def test_a_server_that_refuses_or_ignores_n_still_gives_each_call_its_own(to_several):
    def answer(body):
        return to_several if "n" in body else samples(body)

    async with mocked(answer, models=LLAMA) as (engine, _):
        assert [each.text for each in await draw(engine, 1, 2, 3)] == ["1+0", "2+0", "3+0"]


async def test_equal_greedy_calls_are_one_request_on_any_server():
    async with mocked(reply("same")) as (engine, server):
        replies = await asyncio.gather(*(ask(engine, affinity="q", seed=n) for n in range(3)))
        await asyncio.gather(*(engine.next_words(QUESTION, ["Yes"], "q") for _ in range(3)))
    assert ([each.text for each in replies], len(server.bodies)) == (["same"] * 3, 2)
    assert Tokens.total(each.usage for each in replies).completion_tokens == 2


async def test_a_shared_request_is_cancelled_with_its_last_caller():
    async with mocked(HANG, models=LLAMA) as (engine, server):
        await engine.info()
        first, last = (asyncio.create_task(draw(engine, seed)) for seed in (1, 2))
        await eventually(lambda: server.hanging)
        first.cancel()
        await asyncio.sleep(0.05)
        assert (server.hanging, last.done()) == (1, False)
        last.cancel()
        await eventually(lambda: not server.hanging)


async def test_a_call_that_leaves_before_the_request_is_sent_gets_no_sample():
    async with mocked(samples, models=LLAMA) as (engine, server):
        await engine.info()
        calls = [
            asyncio.create_task(ask(engine, affinity="q", temperature=1, seed=s)) for s in (1, 2)
        ]
        await asyncio.sleep(0)
        calls[0].cancel()
        assert (await calls[1]).text == "2+0"
    assert [body.get("n") for body in server.bodies] == [None]


async def test_a_refusal_for_another_cause_leaves_sharing_on():
    async with mocked(refusal(400, "bad template"), models=LLAMA) as (engine, _):
        with pytest.raises(MarsqlError, match="bad template"):
            await draw(engine, 1, 2)
        assert (await engine.info()).samples_together == 4


async def test_with_n_taken_out_each_call_keeps_its_own_seed():
    async with mocked(samples, models=LLAMA, extra_body={"n": None}) as (engine, _):
        assert [each.text for each in await draw(engine, 1, 2)] == ["1+0", "2+0"]
        assert (await engine.info()).samples_together == 1


async def test_a_server_that_counts_only_the_first_sample_has_the_others_estimated():
    choices = [{"message": {"content": "same length"}}] * 3
    counted = {"usage": {"completion_tokens": 5}, "timings": {"predicted_n": 5}}
    async with mocked(JSONResponse({"choices": choices} | counted), models=LLAMA) as (engine, _):
        assert [each.usage.completion_tokens for each in await draw(engine, 1, 2, 3)] == [5] * 3
