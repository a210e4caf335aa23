"""What hosted APIs do differently, each as its documentation describes it."""

import asyncio
import json

import pytest
from starlette.responses import JSONResponse, Response

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, EngineUnavailable, Overloaded
from marsql_core.engines.port import Message, Tool, ToolCall
from marsql_core.engines.reasoning import split_reasoning
from marsql_core.http.context import deadline_at
from tests.engines.mock_server import QUESTION, ask, listing, mocked, refusal, reply

NO_ROOM = refusal(400, "Could not finish: max_tokens or model output limit was reached.")


async def test_mistrals_parts_are_a_thought_and_an_answer():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "no</think>draft"}]},
        {"type": "reference", "reference_ids": [1]},
        {"type": "text", "text": "a"},
        {"type": "text", "text": "b"},
    ]
    async with mocked(reply(parts)) as (engine, _):
        assert (await ask(engine)).text == "<think>nodraft</think>ab"


@pytest.mark.parametrize("status", [401, 403])
async def test_anthropics_refusal_to_list_does_not_stop_a_named_model(status):
    async with mocked(models=refusal(status), model="large") as (engine, _):
        await engine.ready()
        assert (await ask(engine)).text == "fine"


async def test_a_key_that_chat_refuses_too_is_not_ready():
    async with mocked(refusal(401), models=refusal(401), model="large") as (engine, _):
        with pytest.raises(EngineUnavailable, match="`api_key`"):
            await engine.ready()


async def test_anthropic_keeps_the_temperature_and_loses_top_p():
    both = refusal(400, "`temperature` and `top_p` cannot both be specified for this model.")
    async with mocked(lambda body: both if "top_p" in body else reply()) as (engine, server):
        await ask(engine, temperature=0)
    assert server.bodies[-1]["temperature"] == 0


async def test_openais_refusal_of_a_small_limit_is_a_reply_that_ran_out():
    models = listing("a", "b")
    async with mocked(NO_ROOM, models=models, model="deployment") as (engine, server):
        assert (await ask(engine, max_tokens=1)).finish == "length"
        assert (await engine.next_words(QUESTION, ["Yes"])).probabilities is None
    assert all(body["max_tokens"] == 1 for body in server.bodies)


async def test_reasoning_that_is_only_counted_still_shows_as_a_thought():
    usage = {"completion_tokens": 90, "completion_tokens_details": {"reasoning_tokens": 64}}
    sent = JSONResponse({"choices": [{"message": {"content": "a"}}], "usage": usage})
    async with mocked(sent) as (engine, _):
        reasoning = split_reasoning((await ask(engine)).text)
    assert (bool(reasoning.thought), reasoning.answer.strip()) == (True, "a")


async def test_gemini_spells_the_field_that_it_refuses_with_a_capital():
    refused = JSONResponse([{"error": {"message": "Logprobs is not enabled for this model"}}], 400)
    async with mocked(lambda body: refused if "logprobs" in body else reply()) as (engine, _):
        assert (await engine.next_words(QUESTION, ["Yes"])).probabilities is None


@pytest.mark.parametrize(
    ("sent", "error", "cause"),
    [
        ({"error": {"code": 429, "message": "Slow down"}}, Overloaded, "Slow down"),
        ({"error": {"code": 400, "message": "maximum context length"}}, ContextFull, "context"),
        ({"error": {"code": "x", "message": "Provider fell"}}, EngineUnavailable, "Provider fell"),
        (
            {"choices": [{"message": {"content": "SEL"}, "finish_reason": "error"}]},
            EngineUnavailable,
            "provider failed",
        ),
    ],
)
async def test_openrouters_failure_inside_a_200_is_that_failure(sent, error, cause):
    async with mocked(JSONResponse(sent)) as (engine, _):
        with pytest.raises(error, match=cause):
            await ask(engine)


async def test_a_lone_surrogate_and_a_negative_count_do_no_harm():
    sent = {"choices": [{"message": {"content": "a\ud83d"}}], "usage": {"prompt_tokens": -1}}
    async with mocked(Response(json.dumps(sent))) as (engine, _):
        completion = await ask(engine)
    assert (completion.text, completion.usage) == ("a?", Tokens())


async def test_endless_429s_are_named_before_the_deadline_passes():
    async with mocked(refusal(429, "Slow down", {"Retry-After": "20"})) as (engine, _):
        with pytest.raises(Overloaded, match="429: Slow down"):
            async with deadline_at(asyncio.get_running_loop().time() + 10):
                await ask(engine)


async def test_the_thinking_switch_joins_the_users_and_gives_way_if_refused():
    own = {"chat_template_kwargs": {"tone": "dry"}}
    async with mocked(extra_body=own) as (engine, server):
        await ask(engine, thinking=False)
    assert server.bodies[0]["chat_template_kwargs"] == {"enable_thinking": False, "tone": "dry"}

    async with mocked(refusal(400, "Unknown: chat_template_kwargs"), reply()) as (engine, _):
        assert (await ask(engine, thinking=False)).text == "fine"


async def test_a_tool_is_offered_called_and_answered():
    made = {"id": "c1", "type": "function", "function": {"name": "ring", "arguments": "{}"}}
    call, tool = ToolCall("c1", "ring", "{}"), Tool("ring", "Rings.", {"type": "object"})
    earlier = [Message("assistant", "", call), Message("tool", "rang", call)]
    async with mocked(reply(None, message={"tool_calls": [made]})) as (engine, server):
        assert (await ask(engine, [*QUESTION, *earlier], tools=(tool,))).tool_call == call
    [body] = server.bodies
    assert body["tools"][0]["function"]["name"] == "ring"
    assert body["messages"][1:] == [
        {"role": "assistant", "content": "", "tool_calls": [made]},
        {"role": "tool", "content": "rang", "tool_call_id": "c1"},
    ]
