"""Supervised training, with the loss on the model's own words alone."""

from collections.abc import Sequence
from typing import Any

from datasets import Dataset
from transformers import Trainer
from trl import SFTConfig, SFTTrainer

from marsql_core.engines.embedded.hardware import best_device
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_trainer.builder import Split
from marsql_trainer.local.fitting import Fitting
from marsql_trainer.problems import RenderedDemonstration

MOST_EVALUATED = 64
IGNORED = -100


def train(
    fitting: Fitting, demonstrations: Split[RenderedDemonstration], tokenizer: Tokenizer
) -> None:
    held_out = demonstrations.held_out[:: len(demonstrations.held_out) // MOST_EVALUATED + 1]
    arguments = {
        "max_length": None,
        "dataset_kwargs": {"skip_prepare_dataset": True},
        "train_sampling_strategy": "group_by_length",
        "eval_strategy": "steps" if held_out else "no",
        "eval_steps": fitting.plan.tuning.save_steps,
    }
    trainer = fitting.trainer(
        _OnCpu if best_device() == "cpu" else SFTTrainer,
        SFTConfig,
        arguments,
        train_dataset=_dataset(demonstrations.train, tokenizer),
        eval_dataset=_dataset(held_out, tokenizer) if held_out else None,
    )
    fitting.run(trainer)


class _OnCpu(SFTTrainer):  # type: ignore[misc]
    """Without a GPU, TRL computes logits for the prompt too, which takes a third of a step."""

    def compute_loss(self, model: Any, inputs: dict[str, Any], *more: Any, **named: Any) -> Any:
        first = int((inputs["labels"] != IGNORED).any(0).nonzero()[0])
        labels = inputs["labels"][:, first - 1 :]
        inputs = inputs | {"labels": labels, "logits_to_keep": labels.shape[1], "use_cache": False}
        return Trainer.compute_loss(self, model, inputs, *more, **named)


def _dataset(demonstrations: Sequence[RenderedDemonstration], tokenizer: Tokenizer) -> Dataset:
    """The prompt is encoded by itself, as it is when the model is served."""
    parts = [
        (tokenizer.encode(one.prompt), tokenizer.encode_continuation(one.completion))
        for one in demonstrations
    ]
    return Dataset.from_dict(
        {
            "input_ids": [prompt + completion for prompt, completion in parts],
            "labels": [[IGNORED] * len(prompt) + completion for prompt, completion in parts],
        }
    )
