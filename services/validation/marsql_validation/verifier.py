"""MARS-SQL's verifier: each candidate's score is the probability of Yes."""

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.ports import ScoreRequest, Scores
from marsql_core.engines.verdicts import Verdict, yes_or_no
from marsql_core.prompting.briefing import knowledge
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.result_text import result_text
from marsql_core.prompting.roles import Role
from marsql_core.prompting.schema_text import schema_text
from marsql_core.sql.text import normalise

THOUGHTS = 2


async def score(role: Role, prompts: Prompts, request: ScoreRequest) -> Scores:
    task = request.task
    schema = request.used_schema and schema_text(request.used_schema, prompts.style.schema_text)

    async def judge(trajectory: Trajectory) -> Verdict:
        messages = prompts.opening(
            schema=schema,
            question=task.question,
            evidence=knowledge(task),
            today=task.today,
            thoughts=[turn.thought for turn in trajectory.turns if turn.thought][-THOUGHTS:],
            sql=trajectory.sql,
            result=result_text(trajectory.result) if trajectory.result else "",
        )
        return await yes_or_no(role.engine, messages, task.affinity, strict=True)

    texts = [normalise(trajectory.sql or "") for trajectory in request.trajectories]
    distinct: dict[str, Trajectory] = {}
    for text, trajectory in zip(texts, request.trajectories, strict=True):
        distinct.setdefault(text, trajectory)
    verdicts = await all_of(map(judge, distinct.values()))
    judged = dict(zip(distinct, verdicts, strict=True))
    return Scores(
        scores=[judged[text].yes for text in texts],
        usage=Tokens.total(verdict.usage for verdict in verdicts),
    )
