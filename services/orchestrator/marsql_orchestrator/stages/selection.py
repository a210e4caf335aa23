"""Picking the answer, within the question's deadline and on its account."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar

from marsql_core.contracts.answers import Candidate, Stage, Trajectory
from marsql_core.contracts.ports import Pick, Scores
from marsql_core.selection.decision import Decision, decide
from marsql_core.selection.judge import Judge
from marsql_core.selection.selectors import SELECTORS
from marsql_orchestrator.context import QuestionContext, explain

R = TypeVar("R", Scores, Pick)


async def select(context: QuestionContext) -> Decision:
    choices, grounded = context.choices, context.grounded
    if SELECTORS[choices.selector].compare:
        context.begin("selection")
    whole, shown = context.whole_schema.with_keys(grounded.joins), context.schema.column_names()
    judge = _TimedJudge(context.agents.validator, context.task, whole, shown, context)
    return await decide(
        context.trajectories,
        choices.selector,
        judge,
        choices.min_confidence,
        grounded.answerable,
        context.task.question,
    )


@dataclass
class _TimedJudge(Judge):
    context: QuestionContext

    async def score(self, trajectories: list[Trajectory]) -> Scores:
        self.context.begin("validation")
        return await self._call("validation", super().score(trajectories))

    async def pick(self, rivals: list[Candidate]) -> Pick:
        return await self._call("selection", super().pick(rivals))

    async def _call(self, stage: Stage, call: Awaitable[R]) -> R:
        try:
            async with self.context.calling(stage):
                reply = await call
        except Exception as error:
            raise explain(error) from None
        self.context.spend(stage, reply.usage)
        return reply
