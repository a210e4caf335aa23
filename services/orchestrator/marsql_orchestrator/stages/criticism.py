"""MATS's critiques and fixes. Trajectories that wrote the same query share them."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from marsql_core.contracts.answers import Fix, Progress, Stage, StopReason, Trajectory
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.ports import CritiqueRequest, Draft
from marsql_core.selection.ranking import has_vote
from marsql_core.sql.text import normalise
from marsql_orchestrator import metrics
from marsql_orchestrator.inquiry import QuestionContext, explain

Revise = Callable[[int, Draft], Awaitable[dict[str, Any]]]
"""Given a trajectory's number and its query, the fields of it that change."""


async def critique(inquiry: QuestionContext) -> None:
    """Have each query that runs criticised. One that fails needs no critic to say so."""

    async def hear(_: int, draft: Draft) -> dict[str, Any]:
        request = CritiqueRequest(
            task=inquiry.task,
            grounded_schema=inquiry.schema,
            values=inquiry.grounded.values,
            sql=draft.sql,
            result=draft.result,
        )
        heard = await inquiry.agents.validator.critique(request)
        inquiry.spend("critique", heard.usage)
        inquiry.pass_on(heard.warnings)
        metrics.count_critiques(heard.critiques)
        return {"critiques": heard.critiques}

    if failure := await _revise_each(inquiry, "critique", has_vote, hear):
        inquiry.warn("critic_unavailable", f"Some queries were not criticised. {failure}")
    if any(c.correct is None for t in inquiry.trajectories for c in t.critiques):
        inquiry.warn("critique_unread", "A critique gave no verdict, so it found no fault.")


async def fix(inquiry: QuestionContext) -> None:
    """Have each query that failed or was faulted rewritten. A rewrite is kept only if it runs."""

    def needs_it(trajectory: Trajectory) -> bool:
        # A refused write must not be "fixed" into some list of rows.
        result = trajectory.result
        return bool(trajectory.faults or (result and result.status not in ("ok", "refused")))

    async def rewrite(number: int, draft: Draft) -> dict[str, Any]:
        order = inquiry.rollout(number, inquiry.choices.seed or 0).replace(job="fixer", draft=draft)
        fixed = await inquiry.agents.generator.generate(order, lambda turn: None)
        inquiry.spend("fixing", fixed.usage)
        if fixed.error and fixed.stop_reason == StopReason.TOKEN_LIMIT:
            inquiry.pass_on([fixed.error])
        kept = _improves(fixed, draft)
        metrics.FIXES.labels("kept" if kept else "dropped").inc()
        changes: dict[str, Any] = {"fix": Fix(before=draft.sql, after=fixed.sql, kept=kept)}
        if kept:
            changes.update(sql=fixed.sql, result=fixed.result, repairs=fixed.repairs, fit=fixed.fit)
        return changes

    if failure := await _revise_each(inquiry, "fixing", needs_it, rewrite):
        inquiry.outage = inquiry.outage or failure
        inquiry.warn("fixer_unavailable", f"Some queries were not fixed. {failure}")


def _improves(fixed: Trajectory, draft: Draft) -> bool:
    """It runs, it differs, and it has not lost all of the draft's rows."""
    if not has_vote(fixed) or normalise(fixed.sql or "") == normalise(draft.sql):
        return False
    return draft.result.empty or not (fixed.result and fixed.result.empty)


async def _revise_each(
    inquiry: QuestionContext, stage: Stage, wanted: Callable[[Trajectory], bool], revise: Revise
) -> MarsqlError | None:
    """A call that fails leaves its trajectories as they were. Returns the first such failure."""
    alike: dict[str, list[Trajectory]] = defaultdict(list)
    for trajectory in inquiry.trajectories:
        if trajectory.sql and wanted(trajectory):
            alike[normalise(trajectory.sql)].append(trajectory)

    async def one(group: list[Trajectory]) -> MarsqlError | None:
        first = group[0]
        assert first.sql is not None
        assert first.result is not None
        try:
            async with inquiry.calling(stage):
                draft = Draft(sql=first.sql, result=first.result, faults=first.faults)
                changes = await revise(first.number, draft)
        except Exception as error:
            return explain(error)
        for trajectory in group:
            inquiry.trajectories[trajectory.number] = trajectory.replace(**changes)
            news = {name: changes[name] for name in changes.keys() & {"critiques", "fix"}}
            inquiry.listener(Progress(stage=stage, trajectory=trajectory.number, **news))
        return None

    if alike:
        inquiry.begin(stage)
    return next(filter(None, await asyncio.gather(*map(one, alike.values()))), None)
