"""A model is known by what it does, and its reasoning never passes for an answer."""

import asyncio
import os
from contextlib import asynccontextmanager

import pytest

from marsql_core.contracts.errors import EngineUnavailable
from marsql_core.engines import probe
from marsql_core.engines.ability_cache import AbilityCache
from marsql_core.engines.adapted import AdaptedEngine
from marsql_core.engines.port import Message
from marsql_core.engines.reasoning import answer_of
from marsql_core.engines.verdicts import yes_or_no
from marsql_core.prompting.styles import BUILT_IN, style_for
from marsql_core.settings.sections import EngineSettings
from tests.engines.mock_server import QUESTION, ask, listing, mocked, refusal, reply
from tests.scripted import PROBED_JOIN, solution

DRAFT = f"Perhaps {solution('SELECT 0')}? " + "Hm. " * 30
ANSWERS = {
    probe.GREETING[1].content: "ready",
    probe.TAG_TASK[1].content: solution(PROBED_JOIN),
    probe.YES_OR_NO[1].content: "Yes",
    "Is it so?": "No.",
}


def model(thinks=None, switch=True, tags=True):
    """A server that writes a word a token. `thinks` says how a thought comes back."""

    def answer(body):
        last = body["messages"][-1]
        said = ANSWERS.get(last["content"], solution("SELECT 1") + " Done.") if tags else "Well."
        said = " 5" if last["role"] == "assistant" else said
        on = body.get("chat_template_kwargs", {}).get("enable_thinking", True) or not switch
        thinking = thinks and on and last["role"] != "assistant"
        text = f"{DRAFT}</think>{said}" if thinking else said
        for stop in body.get("stop", ()):
            text = text.partition(stop)[0]
        words = text.split(" ")
        text = " ".join(words[: body["max_tokens"]])
        choice = {"finish_reason": "length" if words[body["max_tokens"] :] else "stop"}
        first = [("<think>", -0.01), ("Yes", -9), ("No", -12)] if thinking else [(said[:2], -0.01)]
        top = [{"token": token, "logprob": logprob} for token, logprob in first]
        choice["logprobs"] = {"content": [{"top_logprobs": top}]}
        if thinking and thinks == "field":
            thought, _, text = text.partition("</think>")
            return reply(text, message={"reasoning_content": thought}, choice=choice)
        return reply("<think>" * bool(thinking and thinks == "tags") + text, choice=choice)

    return answer


@pytest.fixture
def adapted(tmp_path):
    @asynccontextmanager
    async def serve(*replies, models=None, **fields):
        async with mocked(*replies, models=models) as (engine, server):
            settings = EngineSettings(**fields)
            yield AdaptedEngine(engine, settings, AbilityCache(tmp_path, settings)), server

    return serve


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (model(), {"thinks": "never", "follows_tags": True, "probabilities": True}),
        (model(tags=False), {"thinks": "never", "follows_tags": False, "probabilities": False}),
        (model("field"), {"thinks": "optional", "follows_tags": True, "probabilities": True}),
        (model("tags", False), {"thinks": "always", "follows_tags": True, "probabilities": False}),
        (model("opened", False), {"thinks": "always", "template_opens_thought": True}),
    ],
)
async def test_a_few_calls_tell_what_a_model_does(adapted, answer, expected):
    async with adapted(answer) as (engine, server):
        abilities = (await engine.info()).abilities
    assert abilities.model_dump(include=set(expected)) == expected
    assert (abilities.continues, abilities.calls_tools) == (True, False)
    assert len(server.bodies) <= 11


@pytest.mark.parametrize(
    ("sql", "style"), [(PROBED_JOIN, "chat"), ("SELECT * FROM rooms ORDER BY watts DESC", "guided")]
)
async def test_a_model_that_copies_our_tags_and_cannot_join_is_guided(adapted, sql, style):
    def answer(body):
        is_the_task = body["messages"][1]["content"] == probe.TAG_TASK[1].content
        return reply(solution(sql)) if is_the_task else model()(body)

    async with adapted(answer) as (engine, _):
        assert style_for(await engine.info()) == BUILT_IN[style]


async def test_a_model_that_skips_its_thought_on_an_easy_task_is_still_known_to_think(adapted):
    def answer(body):
        if body["messages"][1]["content"] == probe.GREETING[1].content:
            return reply("ready", usage=(9 if "chat_template_kwargs" in body else 7, 1))
        return model("field")(body)

    async with adapted(answer) as (engine, _):
        can = (await engine.info()).abilities
    assert (can.thinks, can.probabilities) == ("optional", True)


async def test_a_server_that_refuses_tools_and_continuing_lacks_only_those(adapted):
    def answer(body):
        refused = "tools" in body or "continue_final_message" in body
        return refusal(400) if refused else model()(body)

    async with adapted(answer) as (engine, _):
        can = (await engine.info()).abilities
    assert (can.calls_tools, can.continues, can.follows_tags) == (False, False, True)


async def test_a_model_is_probed_once_a_day_however_many_ask(adapted, tmp_path):
    async def calls():
        async with adapted(model()) as (engine, server):
            await asyncio.gather(engine.info(), engine.info())
            return sum(
                b["messages"][1]["content"] == probe.TAG_TASK[1].content for b in server.bodies
            )

    assert [await calls(), await calls()] == [1, 0]
    [kept] = (tmp_path / "abilities").iterdir()
    os.utime(kept, (0, 0))
    assert await calls() == 1


async def test_an_outage_during_the_probe_is_not_remembered(adapted):
    async with adapted(model(), refusal(503)) as (engine, server):
        with pytest.raises(EngineUnavailable):
            await engine.info()
        server.replies = [model()]
        assert (await engine.info()).abilities.probabilities


async def test_a_checkpoint_with_its_own_style_is_left_as_it_was_trained(adapted):
    async with adapted(model("tags"), models=listing("SQL-R1-7B")) as (engine, server):
        await ask(engine, stop=["x"])
    [body] = server.bodies
    assert (body["stop"], "chat_template_kwargs" in body) == (["x"], False)


@pytest.mark.parametrize("thinking", [None, True, False])
@pytest.mark.parametrize("switch", [True, False])
@pytest.mark.parametrize("how", ["tags", "field", "opened"])
async def test_a_stop_string_in_a_draft_does_not_end_the_reply(adapted, how, switch, thinking):
    async with adapted(model(how, switch), thinking=thinking) as (engine, _):
        completion = await ask(engine, stop=["</solution>"], max_tokens=8)
    assert answer_of(completion.text) == "<solution>SELECT 1"
    assert ("Perhaps" in completion.text) == bool(thinking or not switch)


@pytest.mark.parametrize("how", ["tags", "field", "opened"])
async def test_a_thought_that_passes_its_budget_is_closed_and_the_model_answers(adapted, how):
    async with adapted(model(how), thinking=True, thinking_tokens=6) as (engine, server):
        completion = await ask(engine, stop=["</solution>"])
    assert (answer_of(completion.text), completion.finish) == ("<solution>SELECT 1", "stop")
    thought, answered = server.bodies[-2:]
    assert (thought["max_tokens"], answered["max_tokens"]) == (6, 1024)
    assert "Perhaps" in answered["messages"][-1]["content"]


@pytest.mark.parametrize("how", ["tags", "field", "opened"])
async def test_a_thought_that_cannot_be_closed_leaves_no_answer(adapted, how):
    async with adapted(model(how, switch=False), thinking_tokens=3) as (engine, _):
        completion = await ask(engine, stop=["</solution>"], max_tokens=3)
    assert (answer_of(completion.text), completion.finish) == ("", "length")


@pytest.mark.parametrize("switch", [True, False])
async def test_a_verdict_is_never_read_from_the_token_that_opens_a_thought(adapted, switch):
    messages = [Message("user", "Is it so?")]
    async with adapted(model("tags", switch), thinking=True) as (engine, _):
        assert (await yes_or_no(engine, messages, "")).yes == 0
        assert (await yes_or_no(engine.engine, messages, "", strict=True)).yes is None


@pytest.mark.parametrize(("thinking", "first"), [(True, "user"), (False, "system")])
async def test_a_model_that_is_to_think_keeps_its_own_system_message(adapted, thinking, first):
    async with adapted(model("tags"), thinking=thinking) as (engine, server):
        await ask(engine, [Message("system", "Be brief."), *QUESTION])
    sent = server.bodies[-1]["messages"][0]
    assert (sent["role"], sent["content"].startswith("Be brief.")) == (first, True)


async def test_a_thinking_template_is_sent_no_tag_that_it_would_rewrite(adapted):
    system, earlier = Message("system", "Use </think>."), Message("assistant", "<think>a</think>b")
    async with adapted(model("tags")) as (engine, server):
        await ask(engine, [system, *QUESTION, earlier, *QUESTION])
    assert [(m["role"], m["content"]) for m in server.bodies[-1]["messages"][:2]] == [
        ("user", "Use </think>.\n\nHow many?"),
        ("assistant", "b"),
    ]
