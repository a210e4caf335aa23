"""Problems and demonstrations as the files that OpenRLHF's datasets read."""

import json
import math
import random
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path

from marsql_trainer.plan import Plan
from marsql_trainer.problems import RenderedDemonstration, TrainingProblem

Example = TrainingProblem | RenderedDemonstration


def scheduled(plan: Plan, examples: Sequence[Example]) -> Iterable[Example]:
    """Whole batches: as many as `plan.steps`, or else the fewest that hold every example.

    OpenRLHF would play a short last batch and then share it unevenly among the GPUs.
    """
    size = plan.tuning.batch_size
    batches = plan.steps or math.ceil(len(examples) / size)
    shuffled = random.Random(plan.tuning.seed).sample(examples, len(examples))
    return islice(cycle(shuffled), batches * size)


def write_rows(path: Path, examples: Iterable[Example]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(_row(example)) + "\n" for example in examples)


def _row(example: Example) -> dict[str, str]:
    if isinstance(example, RenderedDemonstration):
        return example.model_dump()
    # As text: Arrow would give every row the keys of all the others, and one type for each.
    return {"id": example.id, "problem": example.model_dump_json(exclude_defaults=True)}
