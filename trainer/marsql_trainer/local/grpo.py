"""GRPO: TRL takes the steps, and our environment plays the rollouts."""

import asyncio
import random
from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from marsql_core.concurrency import all_of
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_trainer.environment import Environment
from marsql_trainer.local.fitting import Fitting
from marsql_trainer.local.lockstep import Lockstep
from marsql_trainer.problems import TrainingProblem
from marsql_trainer.recorder import TokenRecorder, TokenSequence
from marsql_trainer.rewards import EpisodeScore


def train(
    fitting: Fitting,
    problems: Sequence[TrainingProblem],
    environment: Environment,
    tokenizer: Tokenizer,
    loop: asyncio.Runner,
) -> None:
    """`loop` is the one that the environment's sandbox lives on."""
    tuning = fitting.plan.tuning

    def roll_out(prompts: list[str], trainer: Any) -> dict[str, Any]:
        batch = [problems[int(place)] for place in prompts]
        seed = f"{tuning.seed} {trainer.state.global_step}"
        trainer.model.eval()
        played = loop.run(play_all(batch, environment, trainer.model, tokenizer, seed))
        trainer.model.train()
        starts = [(sequence, sequence.sampled.index(True)) for sequence, _ in played]
        return {
            "prompt_ids": [sequence.tokens[:start] for sequence, start in starts],
            "completion_ids": [sequence.tokens[start:] for sequence, start in starts],
            "env_mask": [list(map(int, sequence.sampled[start:])) for sequence, start in starts],
            "logprobs": None,
            "score": [score for _, score in played],
        }

    groups = min(tuning.batch_size, len(problems))
    arguments = {
        **fitting.batches(groups * tuning.rollouts),
        "num_generations": tuning.rollouts,
        "temperature": tuning.temperature,
        "epsilon": tuning.clip,
        "beta": tuning.kl,
        "lr_scheduler_type": "constant",
    }
    rows = Dataset.from_dict({"prompt": [str(place) for place in range(len(problems))]})
    parts = {"train_dataset": rows, "rollout_func": roll_out, "reward_funcs": [reward]}
    fitting.run(fitting.trainer(GRPOTrainer, GRPOConfig, arguments, **parts))


async def play_all(
    problems: Sequence[TrainingProblem],
    environment: Environment,
    network: Any,
    tokenizer: Tokenizer,
    seed: str,
) -> list[tuple[TokenSequence, EpisodeScore]]:
    model, seeds = Lockstep(network, tokenizer, len(problems)), random.Random(seed)

    async def play(problem: TrainingProblem, seed: int) -> tuple[TokenSequence, EpisodeScore]:
        recorder = TokenRecorder(model, tokenizer, environment.plan.tuning.context_tokens)
        score = await environment.play(problem, recorder, seed)
        model.leave()
        return recorder.sequence, score

    return await all_of(play(problem, seeds.getrandbits(31)) for problem in problems)


def reward(score: list[EpisodeScore], log_metric: Any, **_: object) -> list[float]:
    for each in score:
        for name, value in each.figures.items():
            log_metric(name, value)
    return [each.reward for each in score]
