"""What the HTTP adapter sends, and how it reads each server's way of answering."""

import math

import pytest
from starlette.responses import HTMLResponse, JSONResponse

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, EngineUnavailable
from marsql_core.engines.port import Completion, Message
from tests.engines.mock_server import QUESTION, ask, mocked, refusal, reply

OVERFLOW = "This model's maximum context length is 64 tokens. Lower max_tokens."


def begun(text):
    return [*QUESTION, Message("assistant", text)]


def likely(*alternatives):
    top = [{"token": token, "logprob": p and math.log(p)} for token, p in alternatives]
    return reply(choice={"logprobs": {"content": [{"top_logprobs": top}]}})


def strict_about(*fields, status=400):
    def answer(body):
        unknown = [field for field in fields if field in body]
        return refusal(status, f"Unsupported parameter: '{unknown[0]}'") if unknown else reply()

    return answer


async def test_a_call_sends_its_sampling_and_returns_text_stop_and_usage():
    async with mocked(reply("SELECT 1", choice={"stop_reason": "</sql>"})) as (engine, server):
        completion = await ask(engine, stop=["</sql>"], max_tokens=9, temperature=0.5, seed=3)
    usage = Tokens(prompt_tokens=7, completion_tokens=2)
    assert completion == Completion("SELECT 1", "stop", "</sql>", usage)
    assert server.bodies == [
        {"model": "small", "messages": [{"role": "user", "content": "How many?"}]}
        | {"max_tokens": 9, "temperature": 0.5, "top_p": 1, "top_k": 0, "seed": 3}
        | {"stop": ["</sql>"]}
    ]


async def test_extra_body_has_the_last_word_and_null_removes_a_field():
    async with mocked(extra_body={"top_k": 5, "min_p": 0.1, "seed": None}) as (engine, server):
        await ask(engine, seed=1)
    assert (server.bodies[0]["top_k"], server.bodies[0]["min_p"]) == (5, 0.1)
    assert "seed" not in server.bodies[0]


async def test_a_final_assistant_message_is_continued_unless_it_is_empty():
    async with mocked() as (engine, server):
        await ask(engine, begun("<sql>"))
        await ask(engine, begun(""))
    continued, fresh = server.bodies
    assert (continued["continue_final_message"], continued["add_generation_prompt"]) == (
        True,
        False,
    )
    assert len(fresh["messages"]) == 1
    assert "continue_final_message" not in fresh


async def test_a_server_that_cannot_continue_a_message_is_told_to_use_the_chat_style():
    async with mocked(strict_about("continue_final_message")) as (engine, _):
        with pytest.raises(EngineUnavailable, match="`chat` style"):
            await ask(engine, begun("<sql>"))


LLAMA = {"timings": {}}


@pytest.mark.parametrize(
    ("prefill", "sent", "text"),
    [
        ("", reply(None), ""),
        ("", reply("a", message={"reasoning_content": "hm"}), "<think>hm</think>a"),
        ("", reply("a", message={"reasoning": "hm"}), "<think>hm</think>a"),
        ("", reply(None, message={"reasoning": "hm"}), "<think>hm"),
        ("", reply("a", message={"reasoning": "</sql>?"}), "<think></sql>?</think>a"),
        ("<think>so", reply("a", message={"reasoning": " yes"}), " yes</think>a"),
        ("1,", reply("1,1,"), "1,1,"),
        ("1,", reply("1,1,", **LLAMA), "1,"),
        ("<sql>a</sql>\n<sql>", reply("<sql>a</sql>\n<sql> b", **LLAMA), " b"),
        ("<sql>", reply(" b", **LLAMA), " b"),
    ],
)
async def test_the_text_is_what_the_model_added_with_its_thoughts_put_back(prefill, sent, text):
    async with mocked(sent) as (engine, _):
        assert (await ask(engine, begun(prefill), stop=["</sql>"])).text == text


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (reply("x<b>"), ("x", "stop", "<b>")),
        (reply("x<e>y<a>", choice={"finish_reason": "length"}), ("x", "stop", "<e>")),
        (reply("x", choice={"finish_reason": "length"}), ("x", "length", None)),
        (reply("x", choice={"stop_reason": 2}), ("x", "stop", None)),
    ],
)
async def test_four_stop_strings_are_sent_and_all_of_them_hold(sent, expected):
    stop = ["<a>", "<b>", "<c>", "<d>", "<e>"]
    async with mocked(sent) as (engine, server):
        completion = await ask(engine, stop=stop)
    assert (completion.text, completion.finish, completion.stop) == expected
    assert server.bodies[0]["stop"] == stop[:4]


async def test_refused_fields_are_given_up_once_and_remembered():
    async with mocked(strict_about("top_k", "seed", "max_tokens")) as (engine, server):
        await ask(engine, seed=1, max_tokens=9)
        await ask(engine, seed=2, max_tokens=9)
    assert len(server.bodies) == 5
    assert server.bodies[-1]["max_completion_tokens"] == 9


async def test_a_field_that_was_not_the_trouble_is_sent_again():
    replies = [refusal(400, "Bad request: {'seed': 1}"), refusal(400), reply()]
    async with mocked(*replies) as (engine, server):
        with pytest.raises(EngineUnavailable):
            await ask(engine, seed=1)
        await ask(engine, seed=1)
    assert server.bodies[-1]["seed"] == 1


async def test_a_field_that_the_user_set_is_never_given_up():
    async with mocked(strict_about("top_k"), extra_body={"top_k": 5}) as (engine, _):
        with pytest.raises(EngineUnavailable, match=r"top_k.*extra_body"):
            await ask(engine)


async def test_the_spellings_of_a_word_are_summed():
    sent = likely(("Yes", 0.4), (" yes", 0.2), ("No", 0.1), ("Maybe", 0.1), ("NO", None))
    async with mocked(sent) as (engine, server):
        words = await engine.next_words(QUESTION, ["Yes", "No", "Skip"])
    assert words.probabilities == pytest.approx({"Yes": 0.6, "No": 0.1, "Skip": 0})
    assert (server.bodies[0]["max_tokens"], server.bodies[0]["top_logprobs"]) == (1, 20)


@pytest.mark.parametrize(
    "sent",
    [
        reply(),
        likely(),
        strict_about("logprobs"),
        strict_about("top_logprobs"),
        strict_about("logprobs", status=403),
    ],
)
async def test_a_server_without_logprobs_gives_no_probabilities(sent):
    async with mocked(sent) as (engine, _):
        for _ in range(2):
            assert (await engine.next_words(QUESTION, ["Yes"])).probabilities is None


async def test_a_server_that_allows_fewer_logprobs_is_asked_for_fewer():
    too_many = refusal(400, "top_logprobs must be at most 5")
    async with mocked(too_many, likely(("Yes", 1))) as (engine, server):
        assert (await engine.next_words(QUESTION, ["Yes"])).probabilities == {"Yes": 1}
    assert server.bodies[-1]["top_logprobs"] == 5


@pytest.mark.parametrize(
    "message",
    [OVERFLOW, "request exceeds the available context size", "prompt is too long: 9 > 8"],
)
async def test_a_prompt_that_does_not_fit_is_context_full(message):
    async with mocked(refusal(400, message)) as (engine, _):
        with pytest.raises(ContextFull):
            await ask(engine)


async def test_a_prompt_that_fits_generates_as_far_as_there_is_room():
    async with mocked(refusal(400, OVERFLOW), reply()) as (engine, server):
        assert (await ask(engine)).text == "fine"
        await ask(engine)
    assert ["max_tokens" in body for body in server.bodies] == [True, False, True]


async def test_a_prompt_plainly_past_context_tokens_is_not_sent():
    async with mocked(context_tokens=64) as (engine, server):
        with pytest.raises(ContextFull, match="context_tokens"):
            await ask(engine, [Message("user", "word " * 100)])
    assert not server.requests


@pytest.mark.parametrize("usage", [(64, 0), (60, 30)])
async def test_a_reply_that_ran_past_context_tokens_is_context_full(usage):
    async with mocked(reply(usage=usage), context_tokens=64) as (engine, _):
        with pytest.raises(ContextFull):
            await ask(engine)


async def test_a_prompt_that_ollama_cut_is_noticed_from_its_count():
    async with mocked(reply(usage=(50, 2), system_fingerprint="fp_ollama")) as (engine, _):
        await ask(engine, [Message("user", "word " * 40)])
        with pytest.raises(ContextFull, match="Ollama cut the prompt"):
            await ask(engine, [Message("user", "word " * 100)])


@pytest.mark.parametrize(
    "sent",
    [
        HTMLResponse("<h1>Welcome</h1>"),
        HTMLResponse(b"\xff\xfe"),
        HTMLResponse("", 302),
        JSONResponse([]),
        JSONResponse({"choices": []}),
        JSONResponse({"choices": [{"message": {"content": 5}}]}),
    ],
)
async def test_a_reply_of_another_shape_is_engine_unavailable(sent):
    async with mocked(sent) as (engine, _):
        with pytest.raises(EngineUnavailable, match="`urls`"):
            await ask(engine)
