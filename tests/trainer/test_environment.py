import asyncio
import signal

import pytest

from marsql_core.concurrency import all_of
from marsql_core.contracts.errors import InputError, Unavailable
from marsql_core.engines.port import Sampling
from marsql_trainer import rewards
from marsql_trainer.environment import Environment
from marsql_trainer.recorder import TokenRecorder
from marsql_trainer.retrying import RetryingSandbox
from tests.engines.tiny import build_tiny_model
from tests.scripted import ScriptedEngine, in_order
from tests.trainer.demonstrations import COUNT, Reciter, counting_books, plan_for

LOOK = "<think>look</think>\n<sql>SELECT title FROM books LIMIT 1</sql>"


def solving(sql):
    return f"<think>sure</think>\n<solution>{sql}</solution>"


@pytest.fixture
def play(bookshop_sandbox, byte_tokenizer):
    async def run(*replies, context=8000, sandbox=bookshop_sandbox, **plan):
        environment = Environment(plan_for(**plan), sandbox)
        problem = await counting_books(environment.plan, bookshop_sandbox)
        recorder = TokenRecorder(
            model := Reciter(byte_tokenizer, *replies), byte_tokenizer, context
        )
        return await environment.play(problem, recorder), recorder.sequence, model

    return run


@pytest.mark.parametrize("style", ["mars", "chat"])
async def test_only_the_models_own_tokens_bear_the_loss(play, byte_tokenizer, style):
    score, sequence, _ = await play(LOOK, solving(COUNT), style=style)
    actions = [sequence.tokens[start:end] for start, end in sequence.action_ranges]
    assert list(map(byte_tokenizer.text, actions)) == [LOOK, solving(COUNT)]
    assert list(map(len, actions)) == [len(LOOK), len(solving(COUNT))]  # as they were sampled
    assert "Dust Storms" in byte_tokenizer.text(sequence.tokens)
    assert (score.reward, score.turns) == (1, 2)


@pytest.mark.parametrize(
    ("style", "replies"),
    [
        ("mars", [LOOK, "<think>hm</think>\n<observation>made up", solving(COUNT)]),
        ("chat", [LOOK, "no action", solving(COUNT)]),
        ("guided", [" absent FROM books\n</sql>", " COUNT(*) FROM books\n</sql>"]),
    ],
)
async def test_training_and_serving_show_the_model_the_same_text(
    play, bookshop_sandbox, byte_tokenizer, style, replies
):
    _, _, trained = await play(*replies, style=style)
    served = ScriptedEngine(in_order(*replies), lambda messages: {})
    environment = Environment(plan_for(style=style), bookshop_sandbox)
    problem = await counting_books(environment.plan, bookshop_sandbox)
    await environment.write(problem, environment.role(served))
    asked = [byte_tokenizer.render(messages) for messages, sampling in served.calls if sampling]
    assert trained.prompts == asked
    assert len(asked) == len(replies)


@pytest.mark.parametrize(
    ("replies", "reward", "outcome"),
    [
        ([solving("SELECT COUNT(id) * 1.0 FROM books")], 1, "right"),
        ([solving("SELECT COUNT(*) FROM genres")], 0, "wrong"),
        ([solving("SELEKT")], 0, "wrong"),
        ([solving("SELECT COUNT(*) FROM book")], 0, "wrong"),  # which serving would repair
        ([f"<solution>{COUNT}</solution>"], -1, "bad_format"),
        ([LOOK, f"<solution>{COUNT}</solution>"], -1, "bad_format"),
        ([solving(f"<solution>{COUNT}")], -1, "bad_format"),
        ([LOOK] * 3, -1, "unfinished"),
    ],
)
async def test_mars_pays_for_the_right_rows_in_good_form(play, replies, reward, outcome):
    score, _, _ = await play(*replies, max_turns=2)
    assert (score.reward, score.outcome) == (reward, outcome)


async def test_an_episode_that_runs_out_of_context_is_unfinished(play):
    _, whole, _ = await play(LOOK, solving(COUNT))
    score, sequence, _ = await play(LOOK, solving(COUNT), context=len(whole.tokens) - 5)
    assert (score.reward, score.outcome) == (-1, "unfinished")
    assert len(sequence.tokens) <= len(whole.tokens) - 5


async def test_a_long_prompt_is_refused_and_not_cut(play):
    with pytest.raises(InputError, match="never cut"):
        await play(solving(COUNT), context=100)


def answering(sql):
    return f"why\n</think>\n<answer>\n```sql\n{sql}\n```\n</answer>"


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        (f"```sql\n{COUNT}\n```", -1),
        (answering("SELEKT"), 1 - 2),
        (answering("SELECT id FROM books"), 1 + 2 - 3),
        (answering(COUNT), 1 + 2 + 3 + 0.5 * 40 / 2048 + 26 / 37),
    ],
)
async def test_sql_r1_pays_for_format_execution_result_and_length(play, reply, reward):
    score, _, _ = await play(reply, job="sql-r1")
    assert score.reward == pytest.approx(reward)


def test_grounding_minds_a_missing_column_more_than_any_spare_ones():
    answers = ["ab", "abc", "abcde", "a", "", None]
    earned = [rewards.grounding(named, "ab", width=5).reward for named in answers]
    assert earned == sorted(set(earned), reverse=True)
    assert (earned[0], earned[-1]) == (1, -1)
    assert earned[2] > 0 > earned[3]


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
async def test_an_episode_is_played_in_a_padded_batch_as_it_would_be_alone(
    tmp_path, byte_tokenizer, attention
):
    import torch
    from transformers import AutoModelForCausalLM

    from marsql_trainer.local.lockstep import Lockstep

    folder = build_tiny_model(tmp_path)
    network = AutoModelForCausalLM.from_pretrained(folder, attn_implementation=attention)
    prompts = [byte_tokenizer.encode(text) for text in ("Which books sold best?", "Why?", "Why?")]
    model = Lockstep(network, byte_tokenizer, len(prompts))
    chances = await all_of(map(model.next_tokens, prompts))
    greedy = Sampling(max_tokens=8, temperature=1, top_k=1)
    samples = await all_of(model.sample(prompt, greedy, ()) for prompt in prompts)

    for prompt, likeliest, sample in zip(prompts, chances, samples, strict=True):
        alone = network(torch.tensor([prompt + sample.tokens])).logits[0, len(prompt) - 1 : -1]
        assert sample.tokens == alone.argmax(-1).tolist()
        expected = alone[0].softmax(-1)[list(likeliest)].tolist()
        assert list(likeliest.values()) == pytest.approx(expected, abs=1e-4)


def test_ctrl_c_during_a_batch_of_rollouts_is_a_plain_interrupt(monkeypatch):
    from marsql_trainer.local.lockstep import Lockstep

    def interrupted(self, calls):
        signal.raise_signal(signal.SIGINT)
        return [[0]] * len(calls)

    monkeypatch.setattr(Lockstep, "_generate", interrupted)
    model = Lockstep(None, None, episodes=2)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with asyncio.Runner() as loop, pytest.raises(KeyboardInterrupt):
            loop.run(all_of(model.sample([n], Sampling(max_tokens=1), ()) for n in range(2)))
    finally:
        signal.signal(signal.SIGINT, before)


class Flaky:
    def __init__(self, sandbox, outages):
        self.sandbox, self.outages = sandbox, outages

    async def execute(self, query):
        if self.outages:
            self.outages -= 1
            raise Unavailable("down")
        return await self.sandbox.execute(query)


async def test_an_outage_is_waited_out_or_raised_and_is_never_a_reward(play, bookshop_sandbox):
    def retrying(outages):
        return RetryingSandbox(Flaky(bookshop_sandbox, outages), pauses=[0, 0])

    score, _, _ = await play(solving(COUNT), sandbox=retrying(2))
    assert score.reward == 1
    with pytest.raises(Unavailable):
        await play(solving(COUNT), sandbox=retrying(3))
