"""MATS's critiques and fixes. Trajectories that wrote the same query share them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from marsql_core.contracts.answers import Fix, Progress, Stage, StopReason, Trajectory
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.ports import CritiqueRequest, Draft
from marsql_core.contracts.results import is_too_costly
from marsql_core.selection.ranking import has_vote
from marsql_core.sql.text import normalise
from marsql_orchestrator import metrics
from marsql_orchestrator.context import QuestionContext, explain

Revise = Callable[[int, Draft], Awaitable[dict[str, Any]]]
"""Given a trajectory's number and its query, the fields of it that change."""


async def critique(context: QuestionContext) -> None:
    """Have each query that runs criticised. One that fails needs no critic to say so."""

    async def ask_critic(_: int, draft: Draft) -> dict[str, Any]:
        request = CritiqueRequest(
            task=context.task,
            grounded_schema=context.schema,
            values=context.grounded.values,
            sql=draft.sql,
            result=draft.result,
        )
        reply = await context.agents.validator.critique(request)
        context.spend("critique", reply.usage)
        context.pass_on(reply.warnings)
        metrics.count_critiques(reply.critiques)
        return {"critiques": reply.critiques}

    if not context.choices.critic:
        return
    if failure := await _revise_each(context, "critique", has_vote, ask_critic):
        context.warn("critic_unavailable", f"Some queries were not criticised. {failure}")
    if any(c.correct is None for t in context.trajectories for c in t.critiques):
        context.warn("critique_unread", "A critique gave no verdict, so it found no fault.")


async def fix(context: QuestionContext) -> None:
    """Have each query that failed or was faulted rewritten. A rewrite is kept only if it runs."""

    def needs_it(trajectory: Trajectory) -> bool:
        # A refused write must not be "fixed" into some list of rows.
        result = trajectory.result
        failed = result and (result.status not in ("ok", "refused") or is_too_costly(result))
        return bool(trajectory.faults or failed)

    async def rewrite(number: int, draft: Draft) -> dict[str, Any]:
        order = context.rollout(number, context.choices.seed or 0).replace(job="fixer", draft=draft)
        fixed = await context.agents.generator.generate(order, lambda turn: None)
        context.spend("fixing", fixed.usage)
        if fixed.error and fixed.stop_reason == StopReason.TOKEN_LIMIT:
            context.pass_on([fixed.error])
        kept = _improves(fixed, draft)
        metrics.FIXES.labels("kept" if kept else "dropped").inc()
        changes: dict[str, Any] = {"fix": Fix(before=draft.sql, after=fixed.sql, kept=kept)}
        if kept:
            of_the_query = "sql", "result", "repairs", "fit", "values_stored"
            changes |= {name: getattr(fixed, name) for name in of_the_query}
        return changes

    if not context.choices.fixer:
        return
    if failure := await _revise_each(context, "fixing", needs_it, rewrite):
        context.outage = context.outage or failure
        context.warn("fixer_unavailable", f"Some queries were not fixed. {failure}")


def _improves(fixed: Trajectory, draft: Draft) -> bool:
    """It runs, it differs, and it has not lost all of the draft's rows."""
    if not has_vote(fixed) or normalise(fixed.sql or "") == normalise(draft.sql):
        return False
    return draft.result.empty or not (fixed.result and fixed.result.empty)


async def _revise_each(
    context: QuestionContext, stage: Stage, wanted: Callable[[Trajectory], bool], revise: Revise
) -> MarsqlError | None:
    """A call that fails leaves its trajectories as they were. Returns the first such failure."""
    alike: dict[str, list[Trajectory]] = defaultdict(list)
    for trajectory in context.trajectories:
        if trajectory.sql and wanted(trajectory):
            alike[normalise(trajectory.sql)].append(trajectory)

    async def one(group: list[Trajectory]) -> MarsqlError | None:
        first = group[0]
        assert first.sql is not None
        assert first.result is not None
        try:
            async with context.calling(stage):
                draft = Draft(sql=first.sql, result=first.result, faults=first.faults)
                changes = await revise(first.number, draft)
        except Exception as error:
            return explain(error)
        for trajectory in group:
            context.trajectories[trajectory.number] = trajectory.replace(**changes)
            news = {name: changes[name] for name in changes.keys() & {"critiques", "fix"}}
            context.listener(Progress(stage=stage, trajectory=trajectory.number, **news))
        return None

    if alike:
        context.begin(stage)
    return next(filter(None, await asyncio.gather(*map(one, alike.values()))), None)
