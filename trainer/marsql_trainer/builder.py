"""All that a run trains on, made once from the questions and kept in its workspace."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager, aclosing
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Generic, TypeVar

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import AgentSetup, Generator, Grounder, Rollout
from marsql_core.engines.embedded import EmbeddedEngine
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.settings.sections import EngineSettings
from marsql_evaluation.records import Example
from marsql_trainer.data.drops import Dropped, Unusable
from marsql_trainer.data.preparation import Preparer, absent_databases
from marsql_trainer.data.split import held_out
from marsql_trainer.environment import Environment
from marsql_trainer.problems import RenderedDemonstration, TrainingProblem
from marsql_trainer.teaching import grounding, judges, writers
from marsql_trainer.teaching.exercises import Exercise, ExerciseContext, balanced
from marsql_trainer.teaching.pairs import PreferencePair, pair
from marsql_trainer.workspace import ROLLOUTS, Workspace

T = TypeVar("T")
U = TypeVar("U")
D = TypeVar("D", bound=Data)
Counting = Callable[[str, int], AbstractContextManager[Callable[[object], None]]]
"""Given what is counted and how many there are, gives a function to call after each."""

AT_ONCE = 8
EXERCISES: dict[Job, Callable[[ExerciseContext, TrainingProblem], Awaitable[list[Exercise]]]] = {
    "grounding": grounding.choosing,
    "generation": writers.writing,
    "sql-r1": writers.writing,
    "planner": writers.writing,
    "fixer": writers.fixing,
    "validation": judges.verifying,
    "critic": judges.criticising,
    "selector": judges.selecting,
}


@dataclass(frozen=True)
class Split(Generic[T]):
    train: list[T]
    held_out: list[T]


class Rollouts(Data):
    trajectories: list[Trajectory]


@dataclass
class DatasetBuilder:
    environment: Environment
    tokenizer: Tokenizer
    grounder: Grounder
    generator: Generator
    writer: Job
    """The generator's job, whose rollouts are judged, fixed or kept."""
    workspace: Workspace
    counting: Counting
    examples: list[Example]
    skip_missing: bool = False
    dropped: list[Dropped] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._plan, self._tuning = self.environment.plan, self.environment.plan.tuning
        self.dropped = self.workspace.read("dropped", Dropped) or []

    async def material(self) -> Split[TrainingProblem] | Split[RenderedDemonstration]:
        return (
            await self.problems() if self._plan.objective == "grpo" else await self.demonstrations()
        )

    async def problems(self) -> Split[TrainingProblem]:
        """For GRPO."""

        async def fitting(problem: TrainingProblem) -> list[TrainingProblem]:
            self._measure(self.tokenizer.render(await self.environment.opening(problem)))
            return [problem]

        return await self._cached("problems", TrainingProblem, lambda: self._prepared(fitting))

    async def demonstrations(self) -> Split[RenderedDemonstration]:
        """For SFT."""

        async def make() -> Split[RenderedDemonstration]:
            exercises = await self._exercises()
            train, held = (
                [exercise.demonstration.rendered(self.tokenizer) for exercise in part]
                for part in (exercises.train, exercises.held_out)
            )
            return Split(train, held)

        return await self._cached("lessons", RenderedDemonstration, make)

    async def pairs(self, number: int, model: str) -> list[PreferencePair]:
        """For one round of ORPO, from the attempts of the model as it now is."""
        if (kept := self.workspace.read(name := f"pairs-{number}", PreferencePair)) is not None:
            return kept
        first = self._tuning.seed + number * self._tuning.rollouts
        seeds = range(first, first + self._tuning.rollouts)
        exercises = (await self._exercises()).train
        async with aclosing(EmbeddedEngine(EngineSettings(model=model))) as engine:
            found = await self._each(
                "Pairs", exercises, lambda exercise: pair(exercise, engine, self.tokenizer, seeds)
            )
        self.workspace.write(name, pairs := list(filter(None, found)))
        return pairs

    async def _exercises(self) -> Split[Exercise]:
        context = ExerciseContext(self.environment, self._rollouts, self.generator)

        async def exercises(problem: TrainingProblem) -> list[Exercise]:
            if not (found := await EXERCISES[self._plan.job](context, problem)):
                raise Unusable("no_example", "Its rollouts gave nothing to learn from.")
            for demonstration in (
                exercise.demonstration.rendered(self.tokenizer) for exercise in found
            ):
                self._measure(demonstration.prompt, demonstration.completion)
            return found

        made = await self._prepared(exercises)
        return Split(balanced(made.train, lambda e: e.verdict, self._tuning.seed), made.held_out)

    async def _rollouts(self, problem: TrainingProblem) -> list[Trajectory]:
        """Kept question by question, since they can take hours."""
        seeds = random.Random(f"{self._tuning.seed} {problem.id}")
        orders = [
            problem.rollout.replace(job=self.writer, number=number, seed=seeds.getrandbits(31))
            for number in range(self._tuning.rollouts)
        ]
        name = rollouts_name(problem.fingerprint, await self.generator.setup(self.writer), orders)
        if kept := self.workspace.read(name, Rollouts):
            return kept[0].trajectories
        trajectories = await all_of(self.generator.generate(o, lambda turn: None) for o in orders)
        self.workspace.write(name, [Rollouts(trajectories=trajectories)])
        return trajectories

    async def _prepared(self, make: Callable[[TrainingProblem], Awaitable[list[T]]]) -> Split[T]:
        """What `make` gives for the problems of every question that is not dropped."""
        sandbox, examples = self.environment.sandbox, self.examples
        absent = await absent_databases(sandbox, examples, self.skip_missing)
        preparer, dropped = Preparer(self._plan, sandbox, self.grounder), []

        async def one(index: int) -> list[T]:
            example = examples[index]
            try:
                if example.database in absent:
                    raise Unusable("no_database", "Its database is not there.")
                problems = await preparer.problems(example, index)
                return [item for problem in problems for item in await make(problem)]
            except Unusable as unusable:
                about = example.model_dump(include={"database", "question"})
                why = {"reason": unusable.reason, "message": str(unusable)}
                dropped.append(Dropped(number=index + 1, **about, **why))
                return []

        made = list(
            zip(examples, await self._each("Questions", range(len(examples)), one), strict=True)
        )
        self.dropped = sorted(dropped, key=lambda each: each.number)
        self.workspace.write("dropped", self.dropped)
        usable = [example.database for example, items in made if items]
        if not usable:
            first, report = self.dropped[0], self.workspace.path("dropped")
            raise InputError(
                f"No question can be trained on; see {report}. The first: {first.message}"
            )
        held = held_out(usable, self._tuning.holdout, self._tuning.seed)
        self.workspace.write("held-out-questions", [e for e in examples if e.database in held])
        return Split(
            [item for example, items in made if example.database not in held for item in items],
            [item for example, items in made if example.database in held for item in items],
        )

    async def _cached(
        self, name: str, kind: type[D], make: Callable[[], Awaitable[Split[D]]]
    ) -> Split[D]:
        if (train := self.workspace.read(name, kind)) is not None:
            return Split(train, self.workspace.read(f"held-out-{name}", kind) or [])
        made = await make()
        self.workspace.write(f"held-out-{name}", made.held_out)
        self.workspace.write(name, made.train)
        return made

    async def _each(
        self, what: str, items: Sequence[T], work: Callable[[T], Awaitable[U]]
    ) -> list[U]:
        free = asyncio.Semaphore(AT_ONCE)
        with self.counting(what, len(items)) as step:

            async def one(item: T) -> U:
                async with free:
                    step(done := await work(item))
                return done

            return await all_of(map(one, items))

    def _measure(self, prompt: str, completion: str | None = None) -> None:
        """With a completion, the limit is that of a whole episode, earlier turns included."""
        most, limit = self._tuning.prompt_tokens, "training.prompt_tokens"
        if completion is not None:
            most, limit = self._tuning.context_tokens, f"{limit} with training.response_tokens"
        if (tokens := len(self.tokenizer.encode(prompt + (completion or "")))) > most:
            raise Unusable(
                "too_long", f"It takes {tokens:,} tokens; the most is {most:,} ({limit})."
            )


def rollouts_name(fingerprint: str, setup: AgentSetup, orders: Sequence[Rollout]) -> str:
    """By the fields that the first release had, so that the rollouts that it stored are found."""
    model = {"name", "revision", "embedded"}
    fields: dict[str, Any] = dict.fromkeys(("style", "guided", "prompts", "sampling"), True)
    text = fingerprint + setup.model_dump_json(include=fields | {"model": model})
    text += "".join(order.model_dump_json(exclude={"repair", "hints"}) for order in orders)
    return f"{ROLLOUTS}/{blake2b(text.encode(), digest_size=12).hexdigest()}"
