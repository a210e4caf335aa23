"""Drives one trajectory against the engine and the sandbox."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from marsql_core.contracts.answers import StopReason, Trajectory, Turn
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.jobs import Job, RoleName
from marsql_core.contracts.ports import AgentSetup, Draft, Rollout, Sandbox
from marsql_core.engines.port import Sampling
from marsql_core.prompting.result_text import observation_text
from marsql_core.prompting.roles import AgentRoles, Role
from marsql_generation.episode import GUIDED_TOKENS, Episode, Explore, Finish
from marsql_generation.guide import guide
from marsql_generation.policy import Policy
from marsql_generation.runner import CheckedQuery, QueryRunner
from marsql_generation.single_turn import FORMATS, SingleTurn
from marsql_generation.tool_calls import TOOLS

TEMPLATES = Path(__file__).parent / "templates"
PAPER_SAMPLING = Sampling(max_tokens=1024, temperature=0.8, top_p=0.7, top_k=50)
GUIDED_SAMPLING = dataclasses.replace(PAPER_SAMPLING, max_tokens=GUIDED_TOKENS)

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

    async def setup(self, job: Job | None = None) -> AgentSetup:
        return await self._roles.setup(job)

    async def ready(self) -> list[str]:
        return await self._roles.ready() + await self._sandbox.ready()

    async def generate(self, rollout: Rollout, on_turn: OnTurn) -> Trajectory:
        role, prompts = self._roles.role(rollout.job), await self._roles.prompts(rollout.job)
        runner = QueryRunner(self._sandbox, rollout, prompts.style.guided)
        work: Episode | SingleTurn
        if rollout.job == "generation":
            work = Episode(prompts, rollout)
            sampling = GUIDED_SAMPLING if prompts.style.guided else PAPER_SAMPLING
            if prompts.style.base == "tools":
                sampling = dataclasses.replace(sampling, tools=TOOLS)
        else:
            shown = (
                await _to_fix(rollout.draft, runner, prompts.style.hints) if rollout.draft else {}
            )
            work, sampling = SingleTurn(prompts, rollout, **shown), FORMATS[rollout.job].sampling
        policy = Policy(role.engine, role.sampling(sampling), rollout)

        reported, error = 0, None

        def report() -> None:
            nonlocal reported
            for turn in work.turns[reported:]:
                on_turn(turn)
            reported = len(work.turns)

        try:
            if isinstance(work, Episode):
                finish = await _explore(work, policy, runner, report)
            else:
                finish = await work.take(policy)
        except ContextFull as full:
            finish = Finish(StopReason.CONTEXT_FULL)
            error = Notice(code=full.code, message=str(full))
        if finish.reason == StopReason.TOKEN_LIMIT:
            error = await role.out_of_tokens(rollout.job)
        outcome = CheckedQuery()
        if finish.sql:
            outcome = await runner.settle(finish.sql)
        if finish.sql and work.turns[-1].sql == finish.sql:
            work.turns[-1] = work.turns[-1].replace(status=outcome.status)
        report()
        return Trajectory(
            number=rollout.number,
            stop_reason=finish.reason,
            turns=work.turns,
            text=work.text,
            remark=None if finish.sql else work.remark,
            error=error,
            usage=Tokens.total(policy.spent),
            **vars(outcome),
        )


async def _explore(
    episode: Episode, policy: Policy, runner: QueryRunner, report: Callable[[], None]
) -> Finish:
    """MARS-SQL's loop: think, run SQL, observe, revise."""
    style = episode.style
    doubted: Finish | None = None
    while True:
        step = await guide(episode, policy) if style.guided else None
        step = step or episode.read(await policy.complete(episode.conversation(), episode.stops))
        if isinstance(step, Explore):
            episode.observe(result := await runner.explore(step.sql, style.hints))
            # Asked to mend a query, a guided model mostly copies it. A repair does better.
            if style.guided and await runner.repair(step.sql, result):
                step = episode.confirm(step.sql)
        if isinstance(step, Finish):
            sql = step.sql if episode.may_reconsider else None
            if not (sql and (objection := await runner.objection(sql, style.hints))):
                # A solution that ran and was only doubted is better than none that runs.
                return doubted if doubted and not await runner.runs(step.sql) else step
            doubted = step if await runner.runs(sql) else doubted
            episode.observe(objection)
        report()


async def _to_fix(draft: Draft, runner: QueryRunner, hints: bool) -> dict[str, Any]:
    """What the fixer is shown. A draft that failed or is in doubt is run again, for hints."""
    result = draft.result
    if hints and result.status in ("ok", "error") and (result.empty or result.warnings):
        result = await runner.explore(draft.sql, hints=True)
    return {
        "sql": draft.sql,
        "result": observation_text(result),
        "failed": not result.ok,
        "faults": draft.faults,
    }
