import asyncio
import threading
from dataclasses import asdict, replace

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from marsql_core.contracts.errors import ContextFull, EngineUnavailable, InputError
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.engines.embedded.checkpoint import ARCHITECTURES, find_checkpoint
from marsql_core.engines.embedded.model import Model
from marsql_core.engines.port import Message, Sampling, spells
from marsql_core.settings.sections import EngineSettings
from tests.engines.tiny import build_tiny_model

SLOT_BYTES = (2 * 2 * 2 * 16 + 64) * 4
SCHEMA = "CREATE TABLE users (id, name, city); "
GREEDY = Sampling(max_tokens=12)


def ask(question, opening=None):
    opened = [] if opening is None else [Message("assistant", opening)]
    return [Message("user", question), *opened]


class Plain:
    """transformers with nothing of ours, one prompt at a time."""

    def __init__(self, folder):
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def prompt(self, question, opening=""):
        text = self.tokenizer.apply_chat_template(
            [asdict(Message("user", question))], add_generation_prompt=True, tokenize=False
        )
        return self.tokenizer.encode(text + opening, add_special_tokens=False)

    def tokens(self, question, opening=""):
        prompt = torch.tensor([self.prompt(question, opening)])
        output = self.model.generate(
            prompt, attention_mask=torch.ones_like(prompt), do_sample=False, max_new_tokens=12
        )
        return output[0, prompt.shape[1] :].tolist()

    def text(self, question, opening=""):
        return self.tokenizer.decode(self.tokens(question, opening), skip_special_tokens=True)


class Steps:
    """Records each forward pass, and holds the first until some number of calls have arrived."""

    def __init__(self):
        self.seen = []
        self.begun = threading.Event()
        self.go = threading.Event()
        self.go.set()
        self.poison = None

    @property
    def tokens(self):
        return sum(len(chunk.tokens) for step in self.seen for chunk in step)

    async def together(self, engine, calls):
        scheduler = (await engine._load()).scheduler
        self.go.clear()
        tasks = [asyncio.ensure_future(call) for call in calls]
        while len({*scheduler._running, *scheduler._waiting.copy()}) < len(tasks):  # noqa: ASYNC110
            await asyncio.sleep(0.001)
        self.go.set()
        return await asyncio.gather(*tasks, return_exceptions=True)


@pytest.fixture
def steps(monkeypatch):
    steps, fill = Steps(), Model.fill

    def watched(model, chunks):
        steps.begun.set()
        assert steps.go.wait(60)
        if any(steps.poison in chunk.tokens for chunk in chunks):
            raise RuntimeError("out of memory")
        steps.seen.append(chunks)
        fill(model, chunks)

    monkeypatch.setattr(Model, "fill", watched)
    return steps


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("tiny"))


@pytest.fixture(scope="module")
def plain(tiny):
    return Plain(tiny)


@pytest.fixture
async def start(tiny):
    engines = []

    def start(model=tiny, **settings):
        settings = {"model": str(model), "device": "cpu", "dtype": "float32"} | settings
        engines.append(EmbeddedEngine(EngineSettings(**settings)))
        return engines[-1]

    yield start
    for engine in engines:
        await engine.aclose()


async def assert_two_turns_match_generate(engine, plain, steps, questions):
    openings = [""] * len(questions)
    for _ in range(2):
        turn = list(zip(questions, openings, strict=True))
        replies = await steps.together(engine, [engine.complete(ask(*t), GREEDY) for t in turn])
        assert [reply.text for reply in replies] == [plain.text(*t) for t in turn]
        openings = [f"{reply.text}\nrows: {n}\n" for n, reply in enumerate(replies)]


@pytest.mark.parametrize("architecture", ARCHITECTURES)
async def test_batched_cached_decoding_matches_generate(start, steps, tmp_path, architecture):
    experts = {"num_experts": 4, "num_experts_per_tok": 2} if "moe" in architecture else {}
    build_tiny_model(tmp_path, architecture, **experts)
    questions = [SCHEMA * 3 + "Who?", SCHEMA * 3 + "How many are there?", "Hello", SCHEMA * 20]
    await assert_two_turns_match_generate(start(tmp_path), Plain(tmp_path), steps, questions)


@pytest.mark.slow
async def test_a_real_model_matches_generate(start, steps):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    questions = [SCHEMA + "Count the users in SQL.", SCHEMA + "Which cities?", "Say hello."]
    plain = Plain(find_checkpoint(name).folder)
    await assert_two_turns_match_generate(start(name), plain, steps, questions)


async def test_sixteen_calls_at_once_run_their_prompt_once(start, steps):
    engine = start()
    samplings = [Sampling(max_tokens=1, temperature=1, seed=seed) for seed in range(16)]
    replies = await steps.together(
        engine, [engine.complete(ask(SCHEMA * 20), s) for s in samplings]
    )
    assert steps.tokens == replies[0].usage.prompt_tokens


async def test_calls_that_share_a_prompt_store_it_once_and_decode_as_one_batch(start, steps, plain):
    engine = start(cache_bytes=(len(plain.prompt(SCHEMA * 9)) + 16 * 8) * SLOT_BYTES)
    samplings = [Sampling(max_tokens=8, temperature=9, seed=seed) for seed in range(16)]
    await steps.together(engine, [engine.complete(ask(SCHEMA * 9), s) for s in samplings])
    assert max(map(len, steps.seen)) == 16


async def test_a_later_turn_runs_only_what_is_new(start, steps, plain):
    engine = start()
    # Random weights mostly write bytes that are no text, and those would not be read back the same.
    question = next(q for n in range(999) if plain.text(q := f"Row {n}")[:3].isascii())
    first = await engine.complete(ask(question), Sampling(max_tokens=3))
    await engine.next_words(ask(question, first.text + "\n"), ["Yes", "No"])
    await engine.complete(ask(question, first.text + "\nSELECT"), Sampling(max_tokens=1))
    assert steps.tokens == len(plain.prompt(question, first.text + "\nSELECT"))


async def test_the_least_recently_used_prompt_is_evicted(start, steps):
    engine = start(cache_bytes=250 * SLOT_BYTES)

    async def cost(letter):
        before = steps.tokens
        await engine.next_words(ask(letter * 100), ["Yes"])
        return steps.tokens - before

    assert [await cost(letter) > 0 for letter in "xyxzxy"] == [True, True, False, True, False, True]


@pytest.mark.parametrize("slots", [0, 50, 130])
async def test_a_small_cache_makes_calls_wait_and_changes_no_reply(start, steps, slots):
    async def replies(engine):
        sampling = Sampling(max_tokens=40, temperature=1)
        calls = [engine.complete(ask(f"{n} {SCHEMA}"), replace(sampling, seed=n)) for n in range(6)]
        return [reply.text for reply in await steps.together(engine, calls)]

    assert await replies(start(cache_bytes=slots * SLOT_BYTES + 1)) == await replies(start())


async def test_max_concurrency_bounds_the_batch(start, steps):
    engine = start(max_concurrency=2)
    await steps.together(engine, [engine.complete(ask(str(n)), GREEDY) for n in range(5)])
    assert max(map(len, steps.seen)) == 2


async def test_a_seed_gives_the_same_text_alone_and_in_any_batch(start, steps):
    samplings = [Sampling(20, temperature=0.8, top_p=0.9, top_k=50, seed=n) for n in range(-2, 6)]
    one, other = start(), start()
    alone = [await one.complete(ask(SCHEMA), sampling) for sampling in samplings]
    batch = await steps.together(other, [other.complete(ask(SCHEMA), s) for s in samplings[::-1]])
    assert [reply.text for reply in batch[::-1]] == [reply.text for reply in alone]
    assert sum(reply.usage.cached_tokens for reply in batch) == 7 * batch[0].usage.prompt_tokens
    assert len({reply.text for reply in alone}) == len(alone)


async def test_a_stop_string_is_met_across_tokens(start, plain):
    text = plain.text(SCHEMA)
    stop = text[4:8]
    reply = await start().complete(ask(SCHEMA), GREEDY, stop=["never", "", stop])
    assert (reply.text, reply.finish, reply.stop) == (text[: text.index(stop)], "stop", stop)
    assert reply.usage.completion_tokens < GREEDY.max_tokens


async def test_a_reply_ends_at_max_tokens_or_at_the_models_end_token(start, plain, tmp_path):
    tokens = plain.tokens(SCHEMA)
    cut = await start().complete(ask(SCHEMA), GREEDY)
    assert (cut.finish, cut.usage.completion_tokens) == ("length", 12)
    build_tiny_model(tmp_path, eos_token_id=[tokens[3]])
    ended = await start(tmp_path).complete(ask(SCHEMA), GREEDY)
    assert (ended.finish, ended.stop) == ("stop", None)
    assert ended.text == plain.tokenizer.decode(tokens[:3])


@pytest.mark.parametrize("opening", ["", "SELECT", " SELECT ", "<sql>\n\n"])
async def test_an_assistant_message_is_continued_exactly(start, steps, plain, opening):
    await start().complete(ask("Who?", opening), GREEDY)
    assert steps.seen[0][0].tokens == plain.prompt("Who?", opening)


async def test_next_words_sums_every_spelling(start, plain):
    words = ["Yes", "No", "☃"]
    prompt = plain.prompt("Right?")
    with torch.no_grad():
        chances = plain.model(torch.tensor([prompt])).logits[0, -1].softmax(-1).tolist()
    spelled = [spells(plain.tokenizer.decode([token]), words) for token in range(len(chances))]
    expected = {w: sum(p for p, s in zip(chances, spelled, strict=True) if s == w) for w in words}
    reply = await start().next_words(ask("Right?"), words)
    assert spelled.count("Yes") > 2
    assert reply.probabilities == pytest.approx(expected, rel=1e-3)
    assert reply.usage.prompt_tokens == len(prompt)


async def test_the_context_is_never_overrun(start, plain):
    engine = start(context_tokens=len(plain.prompt(SCHEMA)) + 5)
    assert (await engine.complete(ask(SCHEMA), Sampling(max_tokens=5))).finish == "length"
    with pytest.raises(ContextFull, match="reply is not finished"):
        await engine.complete(ask(SCHEMA), Sampling(max_tokens=6))
    with pytest.raises(ContextFull, match="prompt has"):
        await engine.next_words(ask(SCHEMA * 2), ["Yes"])


@pytest.mark.parametrize("limit", ["max_position_embeddings", "sliding_window"])
async def test_context_tokens_cannot_pass_the_models_own_limit(start, tmp_path, limit):
    engine = start(build_tiny_model(tmp_path, "mistral", **{limit: 32}), context_tokens=999)
    with pytest.raises(ContextFull, match="holds 32 tokens"):
        await engine.complete(ask(SCHEMA * 2), GREEDY)


async def test_cancelling_a_call_frees_its_place(start, steps, plain):
    engine = start(max_concurrency=1)
    steps.go.clear()
    cancelled = asyncio.create_task(engine.complete(ask(SCHEMA * 40), Sampling()))
    await asyncio.to_thread(steps.begun.wait, 60)
    cancelled.cancel()
    await asyncio.wait([cancelled])
    steps.go.set()
    assert (await engine.complete(ask(SCHEMA), GREEDY)).text == plain.text(SCHEMA)
    assert len(steps.seen) == 1 + GREEDY.max_tokens


async def test_a_failure_costs_only_its_own_call(start, steps, plain):
    engine = start()
    [steps.poison] = plain.tokenizer.encode("\x07")
    questions = ["Hello", SCHEMA + "\x07", SCHEMA + "Who?"]
    first, failed, last = await steps.together(
        engine, [engine.complete(ask(question), GREEDY) for question in questions]
    )
    assert isinstance(failed, EngineUnavailable)
    assert "out of memory" in str(failed)
    assert [first.text, last.text] == [plain.text(questions[0]), plain.text(questions[2])]


async def test_half_precision_gives_nearly_the_same_chances(start, steps):
    async def chances(engine):
        await engine.next_words(ask(SCHEMA), ["Yes"])
        calls = [engine.next_words(ask(SCHEMA, opening), ["Yes"]) for opening in "123"]
        return [reply.probabilities["Yes"] for reply in await steps.together(engine, calls)]

    full = await chances(start())
    assert await chances(start(dtype="float16")) == pytest.approx(full, rel=0.1)


async def test_a_conversation_with_nothing_to_answer_is_refused(start):
    with pytest.raises(InputError):
        await start().complete([Message("assistant", "SELECT")], GREEDY)


async def test_closing_ends_the_thread_and_the_calls_in_flight(start, steps):
    others = set(threading.enumerate())
    engine = start()
    steps.go.clear()
    call = asyncio.create_task(engine.complete(ask(SCHEMA), GREEDY))
    await asyncio.to_thread(steps.begun.wait, 60)
    (await engine._load()).scheduler.stop()
    steps.go.set()
    await engine.aclose()
    assert "marsql-engine" not in [thread.name for thread in set(threading.enumerate()) - others]
    for closed in (call, engine.ready()):
        with pytest.raises(EngineUnavailable, match="closed"):
            await closed
