"""A plug-in's reward, in an episode and from the command line."""

import json

import pytest

from marsql_core.contracts.errors import BrokenPlugin
from marsql_trainer.environment import Environment
from marsql_trainer.recorder import TokenRecorder
from tests.plugins import declare, example_installed, visible
from tests.scripted import explore, giving, solution
from tests.trainer.demonstrations import COUNT, Reciter, counting_books, plan_for


@pytest.fixture
def play(bookshop_sandbox, byte_tokenizer):
    async def run(reward):
        environment = Environment(plan_for(reward=reward), bookshop_sandbox)
        problem = await counting_books(environment.plan, bookshop_sandbox)
        model = Reciter(byte_tokenizer, explore(giving(1)), solution(COUNT))
        return await environment.play(problem, TokenRecorder(model, byte_tokenizer, 8000))

    return run


async def test_a_plug_in_pays_for_an_episode(play, tmp_path):
    with example_installed(tmp_path):
        score = await play("brisk")
    assert (score.reward, score.outcome, score.turns) == (0.9, "right", 2)


async def test_a_reward_that_is_no_number_never_reaches_the_optimiser(play, tmp_path):
    (tmp_path / "unpaid.py").write_text("reward = lambda episode: float('nan')")
    declare(tmp_path, "acme", {"marsql.rewards": {"nan": "unpaid:reward"}})
    with visible(tmp_path), pytest.raises(BrokenPlugin, match="'nan' of acme"):
        await play("nan")


@pytest.mark.parametrize(
    ("flags", "reward"),
    [(["--recipe", "thrifty"], "brisk"), (["--recipe", "thrifty", "--reward", "mars"], "mars")],
)
def test_the_reward_is_the_recipes_unless_a_flag_names_another(train, tmp_path, flags, reward):
    with example_installed(tmp_path):
        planned = train("grpo", "generation", "--dry-run", "--schema", "whole", *flags)
    assert json.loads(planned.out)["reward"] == reward


def test_an_unknown_reward_is_refused_before_any_work(train, tmp_path):
    assert "The rewards are mars, sql-r1" in train("grpo", "generation", "--reward", "marz").err
    assert not (tmp_path / "out").exists()
