"""Drives one trajectory against the engine and the sandbox."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from marsql_core.contracts.answers import StopReason, Trajectory, Turn
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.jobs import Job, RoleName
from marsql_core.contracts.ports import AgentSetup, Draft, Rollout, Sandbox
from marsql_core.knowledge.wording import asked_back
from marsql_core.prompting.result_text import observation_text
from marsql_core.prompting.roles import AgentRoles, Role
from marsql_generation.drivers import driver_for
from marsql_generation.episode import Episode, Finish
from marsql_generation.loop import explore
from marsql_generation.policy import Policy
from marsql_generation.query_runner import CheckedQuery, QueryRunner, QuestionCache
from marsql_generation.single_turn import SingleTurn
from marsql_generation.tool_calls import TOOLS

TEMPLATES = Path(__file__).parent / "templates"

OnTurn = Callable[[Turn], None]


class GenerationAgent:
    def __init__(
        self,
        role: Role,
        sandbox: Sandbox,
        others: Mapping[RoleName, Role] | None = None,
        needed: Sequence[Job] = ("generation",),
    ) -> None:
        self._roles = AgentRoles("generation", role, others or {}, TEMPLATES, needed)
        self._sandbox = sandbox
        self._caches: WeakValueDictionary[tuple[str, str], QuestionCache] = WeakValueDictionary()

    async def setup(self, job: Job | None = None) -> AgentSetup:
        return await self._roles.setup(job)

    async def ready(self) -> list[str]:
        return await self._roles.ready() + await self._sandbox.ready()

    async def generate(self, rollout: Rollout, on_turn: OnTurn) -> Trajectory:
        role, prompts = self._roles.role(rollout.job), await self._roles.prompts(rollout.job)
        driver = driver_for(style := prompts.style)
        task, cache, hints = rollout.task, QuestionCache(), style.hints and rollout.hints
        if task.affinity:
            cache = self._caches.setdefault((task.database, task.affinity), cache)
        runner = QueryRunner(self._sandbox, rollout, cache, hints, driver.bridges)
        work: Episode | SingleTurn
        if rollout.job == "generation":
            work = driver.begin_episode(prompts, rollout)
            tools = TOOLS if style.base == "tools" else ()
            sampling = dataclasses.replace(driver.episode_sampling, tools=tools)
        else:
            draft = await _to_fix(rollout.draft, runner) if rollout.draft else {}
            work = driver.begin_single_turn(prompts, rollout, draft)
            sampling = work.form.sampling
        policy = Policy(role.engine, role.sampling(sampling), rollout)

        reported, error = 0, None

        def report() -> None:
            nonlocal reported
            for turn in work.turns[reported:]:
                on_turn(turn)
            reported = len(work.turns)

        try:
            if isinstance(work, Episode):
                finish = await explore(work, policy, runner, driver.take_turn, report)
            else:
                finish = work.finish(await driver.write(work, policy))
        except ContextFull as full:
            finish = Finish(StopReason.CONTEXT_FULL)
            error = Notice(code=full.code, message=str(full))
        if finish.reason == StopReason.TOKEN_LIMIT:
            error = await role.out_of_tokens(rollout.job)
        outcome = await runner.settle(finish.sql) if finish.sql else CheckedQuery()
        if finish.sql and work.turns[-1].sql == finish.sql:
            work.turns[-1] = work.turns[-1].replace(status=outcome.status)
        report()
        remark = None if finish.sql else work.remark
        return Trajectory(
            number=rollout.number,
            stop_reason=finish.reason,
            turns=work.turns,
            text=work.text,
            remark=remark,
            asks=asked_back(remark, task.question) if remark and not style.paper else None,
            error=error,
            usage=Tokens.total(policy.spent),
            **vars(outcome),
        )


async def _to_fix(draft: Draft, runner: QueryRunner) -> dict[str, Any]:
    """What the fixer is shown. A draft that failed or is in doubt is run again, for hints."""
    result = draft.result
    if not runner.hints:
        result = result.replace(hints=[])
    elif result.status in ("ok", "error") and (result.empty or result.warnings):
        result = await runner.explore(draft.sql)
    return {
        "sql": draft.sql,
        "result": observation_text(result),
        "failed": not result.ok,
        "faults": draft.faults,
    }
