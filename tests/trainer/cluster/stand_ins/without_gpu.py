"""OpenRLHF's GRPO up to where it needs a GPU: its parser, data, rollout actor and sample generator.

As a program it takes the place of `train_ppo_ray`, and saves the rollouts as if they were a model.
"""

import argparse
import json
import runpy
import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import ray
from openrlhf.trainer.ppo_trainer import prepare_datasets
from openrlhf.trainer.ppo_utils.samples_generator import SamplesGenerator
from openrlhf.trainer.ray.vllm_engine import RolloutRayActor
from openrlhf.utils import get_strategy, get_tokenizer


class _Parsed(Exception):
    pass


def parsed(module, words):
    """The flags as a program of OpenRLHF's reads and checks them, with none abbreviated."""

    def halt(arguments):
        raise _Parsed(arguments)

    strict = partial(argparse.ArgumentParser.__init__, allow_abbrev=False)
    with (
        patch.object(argparse.ArgumentParser, "__init__", lambda self, **kw: strict(self, **kw)),
        patch.object(sys, "argv", [module, *words]),
        patch("openrlhf.utils.get_strategy", halt),
    ):
        try:
            runpy.run_module(module, run_name="__main__")
        except _Parsed as stop:
            return stop.args[0]


def actor_options(flags):
    return {
        "model": flags.actor.model_name_or_path,
        "agent_func_path": flags.train.agent_func_path,
        "max_model_len": flags.data.max_len,
        "enable_prefix_caching": flags.vllm.enable_prefix_caching,
        "enforce_eager": True,
        "dtype": "float32",
        "num_gpus": 0,
    }


def sample_generator(flags, actors):
    flags.vllm.enable_sleep = False
    strategy = get_strategy(flags)
    tokenizer = get_tokenizer(flags.actor.model_name_or_path, None)
    train, held_out, _ = prepare_datasets(strategy, tokenizer)
    return SamplesGenerator(strategy, train, held_out, tokenizer, actors)


def described(experience, tokenizer):
    """The mask is of predictions, so it begins at the second token."""
    tokens = experience.sequences[0]
    return {
        "id": experience.prompts[0],
        "text": tokenizer.decode(tokens),
        "learnt": tokenizer.decode(tokens[1:][experience.action_mask[0].bool()]),
    } | {name: value.item() for name, value in experience.info.items()}


def main():
    flags = parsed("openrlhf.cli.train_ppo_ray", sys.argv[1:])
    actor = RolloutRayActor.remote(**actor_options(flags))
    generator = sample_generator(flags, [actor])
    sampling = {"temperature": flags.rollout.temperature, "top_p": flags.rollout.top_p}
    rollouts, exhausted = [], False
    while not exhausted:
        batch, _, _, exhausted = generator.generate_samples(max_len=flags.data.max_len, **sampling)
        rollouts += [described(experience, generator.tokenizer) for experience in batch]
    out = Path(flags.ckpt.output_dir)
    (out / "rollouts.json").write_text(json.dumps(rollouts))
    (out / "config.json").write_text("{}")
    time.sleep(3)  # for the actor to report its metrics
    ray.kill(actor)


if __name__ == "__main__":
    main()
