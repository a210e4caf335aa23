"""One contract for the HTTP adapter, held against real llama.cpp and real vLLM."""

import asyncio

import pytest

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, ModelUnavailable
from marsql_core.engines.port import Message, Sampling
from tests.engines import real_servers
from tests.engines.mock_server import ask, engine_on

COUNT = Message("user", "Count from one to ten in words.")
COUNTING = [COUNT, Message("assistant", "one, two,")]


@pytest.fixture(
    scope="module",
    params=[
        pytest.param("llama", marks=pytest.mark.slow),
        pytest.param("vllm", marks=pytest.mark.vllm),
    ],
)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def url(kind):
    with real_servers.vllm_server() if kind == "vllm" else real_servers.llama_server() as url:
        yield url


@pytest.fixture
async def engine(url):
    async with engine_on(url, extra_body=real_servers.VLLM_EXTRA_BODY) as engine:
        yield engine


async def test_the_server_is_ready_and_names_its_model(engine):
    await engine.ready()
    assert (await engine.info()).name == real_servers.MODEL


async def test_a_wrong_name_lists_what_is_served(url):
    async with engine_on(url, model="another") as engine:
        with pytest.raises(ModelUnavailable, match=real_servers.MODEL):
            await ask(engine)


async def test_max_tokens_ends_a_reply_and_tokens_are_counted(engine):
    completion = await ask(engine, [COUNT], max_tokens=3)
    assert (completion.finish, completion.usage.completion_tokens) == ("length", 3)
    assert completion.usage.prompt_tokens > 10


async def test_a_message_is_continued_up_to_a_stop_string(engine, kind):
    completion = await ask(engine, COUNTING, stop=[" five"], max_tokens=12)
    assert (completion.text, completion.finish) == (" three, four,", "stop")
    assert completion.stop == (" five" if kind == "vllm" else None)


async def test_a_stop_string_in_the_prefill_does_not_end_the_reply(engine):
    assert (await ask(engine, COUNTING, stop=["two"], max_tokens=2)).text == " three,"


async def test_whitespace_that_ends_a_prefill_reaches_the_model(engine):
    bare = await ask(engine, COUNTING, max_tokens=1)
    broken = await ask(engine, [COUNT, Message("assistant", "one, two,\n")], max_tokens=1)
    assert broken.usage.prompt_tokens == bare.usage.prompt_tokens + 1
    assert broken.text == "three"


async def test_the_likely_word_has_most_of_the_probability(engine):
    words = await engine.next_words(COUNTING, ["three", "four"])
    assert 0 < words.probabilities["four"] < 0.5 < words.probabilities["three"] <= 1


async def test_parallel_calls_each_get_their_own_reply(engine):
    lengths = range(1, real_servers.PARALLEL_CALLS + 2)
    completions = await asyncio.gather(*(ask(engine, COUNTING, max_tokens=n) for n in lengths))
    assert [completion.usage.completion_tokens for completion in completions] == list(lengths)


async def test_a_questions_samples_differ_and_their_prompt_is_read_once(engine, kind):
    story = [Message("user", "Here are some words: " + "river stone " * 40 + "Tell a story.")]
    samplings = [Sampling(12, temperature=1.5, seed=n) for n in range(real_servers.PARALLEL_CALLS)]
    await engine.info()
    replies = await asyncio.gather(*(engine.complete(story, s, (), "one") for s in samplings))
    assert len({reply.text for reply in replies}) == len(replies)
    if kind == "llama":  # vLLM tells of cached tokens only with a flag
        spent = Tokens.total(reply.usage for reply in replies)
        assert spent.prompt_tokens - spent.cached_tokens <= replies[0].usage.prompt_tokens


async def test_a_prompt_past_the_context_is_context_full(engine):
    with pytest.raises(ContextFull):
        await ask(engine, [Message("user", "word " * real_servers.CONTEXT_TOKENS)])


async def test_max_tokens_past_the_context_still_generates(engine):
    completion = await ask(engine, COUNTING, stop=[","], max_tokens=real_servers.CONTEXT_TOKENS)
    assert completion.text == " three"
