"""Scores each candidate by the verifier's probability of Yes."""

from pathlib import Path

from marsql_core.answers import Trajectory
from marsql_core.concurrency import all_of
from marsql_core.data import Tokens
from marsql_core.ports import AgentSetup, Review, Scores, Task
from marsql_core.prompts import Prompts
from marsql_core.result_text import result_text
from marsql_core.roles import Role
from marsql_core.sql_text import normalise
from marsql_core.verdicts import Verdict, yes_or_no

TEMPLATES = Path(__file__).parent / "templates"
THOUGHTS = 2


class ValidationAgent:
    def __init__(self, role: Role) -> None:
        self._role = role

    async def setup(self) -> AgentSetup:
        return await self._role.setup("validation", TEMPLATES)

    async def ready(self) -> list[str]:
        await self._role.engine.ready()
        return []

    async def score(self, review: Review) -> Scores:
        prompts = await self._role.prompts("validation", TEMPLATES)
        texts = [normalise(trajectory.sql or "") for trajectory in review.trajectories]
        distinct: dict[str, Trajectory] = {}
        for text, trajectory in zip(texts, review.trajectories, strict=True):
            distinct.setdefault(text, trajectory)
        verdicts = await all_of(self._judge(prompts, review.task, t) for t in distinct.values())
        judged = dict(zip(distinct, verdicts, strict=True))
        return Scores(
            scores=[judged[text].yes for text in texts],
            usage=Tokens.total(verdict.usage for verdict in verdicts),
        )

    async def _judge(self, prompts: Prompts, task: Task, trajectory: Trajectory) -> Verdict:
        messages = prompts.opening(
            question=task.question,
            evidence=task.evidence,
            today=task.today,
            thoughts=[turn.thought for turn in trajectory.turns if turn.thought][-THOUGHTS:],
            sql=trajectory.sql,
            result=result_text(trajectory.result) if trajectory.result else "",
        )
        return await yes_or_no(self._role.engine, messages, task.affinity)
