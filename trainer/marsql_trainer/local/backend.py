"""A whole run on this machine."""

import asyncio
import dataclasses
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import datasets
import torch

from marsql_core.contracts.errors import InputError
from marsql_trainer.builder import DatasetBuilder
from marsql_trainer.local import grpo, orpo, sft
from marsql_trainer.local.fitting import Fitting, Report

log = logging.getLogger(__name__)


def train(
    builder: DatasetBuilder,
    source: Path,
    loop: asyncio.Runner,
    prepared: Callable[[int], None],
    report: Report,
) -> None:
    """`prepared` is told the number of examples, once they are made."""
    datasets.disable_progress_bars()
    plan = builder.environment.plan
    fitting = Fitting(plan, source, plan.out, builder.workspace.folder, report)
    try:
        if plan.objective == "sft":
            prepared(len((demonstrations := loop.run(builder.demonstrations())).train))
            sft.train(fitting, demonstrations, builder.tokenizer)
        elif plan.objective == "grpo":
            prepared(len(problems := loop.run(builder.problems()).train))
            grpo.train(fitting, problems, builder.environment, builder.tokenizer, loop)
        else:
            _in_rounds(fitting, builder, loop, prepared)
    except torch.OutOfMemoryError:
        raise InputError(
            "The GPU ran out of memory. Lower training.micro_batch_size and add --resume, "
            "or begin again with a lower training.batch_size or a smaller model."
        ) from None


def _in_rounds(
    whole: Fitting, builder: DatasetBuilder, loop: asyncio.Runner, prepared: Callable[[int], None]
) -> None:
    """Each round draws its pairs from the model that the round before made."""
    source, rounds = whole.source, whole.plan.tuning.rounds
    for number in range(1, rounds + 1):
        folder = whole.folder / f"round-{number}"
        out = whole.out if number == rounds else folder / "model"
        if not (whole.folder / f"pairs-{number + 1}.jsonl").exists():
            if not (pairs := loop.run(builder.pairs(number, str(source)))):
                if number == 1:
                    raise InputError(f"{source} gets every exercise right, so ORPO has no pair.")
                log.warning("Round %d finds no wrong reply, so training ends here.", number)
                shutil.copytree(source, whole.out, dirs_exist_ok=True)
                return
            prepared(len(pairs))
            orpo.train(dataclasses.replace(whole, source=source, out=out, folder=folder), pairs)
        source = out.resolve()
