"""One question on its way through the agents: what the stages of a recipe share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from marsql_core.contracts.answers import Grounding, Progress, Stage, Trajectory
from marsql_core.contracts.choices import Choices
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import DeadlineExceeded, MarsqlError
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.ports import (
    Generator,
    Grounded,
    Grounder,
    Listener,
    Rollout,
    Sandbox,
    Task,
    Validator,
)
from marsql_core.contracts.schema import Schema
from marsql_core.methods.choices import revisers_for
from marsql_orchestrator import metrics
from marsql_orchestrator.deadline import Deadline, Until

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Agents:
    grounder: Grounder
    generator: Generator
    validator: Validator
    _starting: asyncio.Lock = field(default_factory=asyncio.Lock, init=False)

    async def pace(self) -> None:
        """Start one trajectory a turn of the loop: hundreds at once would stall every refusal."""
        async with self._starting:
            await asyncio.sleep(0)


@dataclass
class QuestionContext:
    agents: Agents
    task: Task
    schema: Schema
    """The whole of it, until grounding narrows it."""
    choices: Choices
    deadline: Deadline
    listener: Listener
    writer: ModelInfo
    sandbox: Sandbox

    whole_schema: Schema = field(init=False)
    grounded: Grounded = field(default_factory=lambda: Grounded(grounding=Grounding(tables={})))
    trajectories: list[Trajectory] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    spent: list[Tokens] = field(default_factory=list)
    lost_grounding: MarsqlError | None = None
    outage: MarsqlError | None = None
    """Something was lost that might have answered. With no answer, this is why."""

    def __post_init__(self) -> None:
        self.whole_schema = self.schema

    def warn(self, code: str, message: str) -> None:
        self.pass_on([Notice(code=code, message=message)])

    def pass_on(self, warnings: Iterable[Notice]) -> None:
        self.warnings += [warning for warning in warnings if warning not in self.warnings]

    def begin(self, stage: Stage) -> None:
        self.listener(Progress(stage=stage))

    @asynccontextmanager
    async def calling(self, stage: Stage) -> AsyncIterator[None]:
        """Around a call to an agent: its share of the time, and its metrics."""
        with metrics.measuring(stage):
            async with self.deadline.allow(self.until(stage)):
                yield

    def until(self, stage: Stage) -> Until:
        is_revised = stage == "generation" and revisers_for(self.choices)
        return Until.DRAFTING if is_revised else Until[stage.upper()]

    def spend(self, stage: Stage, tokens: Tokens) -> None:
        self.spent.append(tokens)
        metrics.count_tokens(stage, tokens)

    def rollout(self, number: int, seed: int) -> Rollout:
        return Rollout(
            task=self.task,
            grounded_schema=self.schema,
            values=self.grounded.values,
            relevance=self.grounded.relevance,
            number=number,
            seed=seed,
            max_turns=self.choices.max_turns,
            repair=self.choices.repair,
            hints=self.choices.hints,
        )


def explain(error: Exception) -> MarsqlError:
    """Whatever a call to an agent raised, as something to tell the user."""
    if isinstance(error, MarsqlError):
        return error
    if isinstance(error, TimeoutError):
        return DeadlineExceeded("The agent ran out of time.")
    log.error("An agent failed", exc_info=error)
    return MarsqlError(f"An agent met an unexpected {type(error).__name__}; see the log.")
