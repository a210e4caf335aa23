"""One thing for a model to do, with the way to do it and the way to mark its own attempt."""

import random
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.ports import Generator
from marsql_core.contracts.schema import Schema
from marsql_core.engines.port import Engine
from marsql_core.sql.text import normalise
from marsql_trainer.environment import Environment
from marsql_trainer.problems import Demonstration, TrainingProblem
from marsql_trainer.teaching import reply_format
from marsql_trainer.teaching.replies import ReplyFormat

T = TypeVar("T")


@dataclass(frozen=True)
class ExerciseContext:
    environment: Environment
    rollouts: Callable[[TrainingProblem], Awaitable[list[Trajectory]]]
    """What the generator makes of a problem."""
    generator: Generator
    """Its fixer follows up a critique."""

    @property
    def format(self) -> ReplyFormat:
        return reply_format(self.environment.plan)

    async def schema(self, problem: TrainingProblem) -> Schema:
        return await self.environment.sandbox.schema(problem.database)

    async def drafts(self, problem: TrainingProblem) -> list[Trajectory]:
        """A rollout for each different query."""
        rollouts = await self.rollouts(problem)
        return list({normalise(t.sql): t for t in rollouts if t.sql and t.result}.values())


@dataclass(frozen=True)
class MarkedAttempt:
    demonstration: Demonstration
    right: bool


@dataclass(frozen=True)
class Exercise:
    demonstration: Demonstration
    attempt: Callable[[Engine, int], Awaitable[MarkedAttempt | None]] | None = None
    """Given a model and a seed. None where ORPO does not train the job."""
    verdict: bool | None = None
    """For a judge, which would learn to give whichever verdict is commoner."""


def balanced(items: Sequence[T], verdict: Callable[[T], bool | None], seed: int) -> list[T]:
    """As many of one verdict as of the other, in their order."""
    places: dict[bool | None, list[int]] = defaultdict(list)
    for place, item in enumerate(items):
        places[verdict(item)].append(place)
    yes, no = places[True], places[False]
    if bool(yes) != bool(no):
        raise InputError(
            f"Every query of the generator was {'right' if yes else 'wrong'}, and a judge must "
            "see both kinds. Give more questions, or another --generator."
        )
    chance, each = random.Random(seed), min(len(yes), len(no))
    kept = [*places[None], *chance.sample(yes, each), *chance.sample(no, each)]
    return [items[place] for place in sorted(kept)]
