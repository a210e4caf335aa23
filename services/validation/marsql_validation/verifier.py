"""MARS-SQL's verifier: each candidate's score is the probability of Yes."""

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.ports import ScoreRequest, Scores
from marsql_core.contracts.results import finds_nothing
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

    cases = [_case(trajectory, prompts.style.paper) for trajectory in request.trajectories]
    distinct: dict[str, Trajectory] = {}
    pairs = zip(cases, request.trajectories, strict=True)
    for case, trajectory in sorted(pairs, key=lambda pair: bool(pair[1].repairs)):
        distinct.setdefault(case, trajectory)
    verdicts = await all_of(map(judge, distinct.values()))
    judged = dict(zip(distinct, verdicts, strict=True))
    return Scores(
        scores=[judged[case].yes for case in cases],
        usage=Tokens.total(verdict.usage for verdict in verdicts),
    )


def _case(trajectory: Trajectory, by_query: bool) -> str:
    """What is judged once: a result, in its order. The paper judges each query.

    So do we where it finds nothing, since unrelated queries agree on that.
    """
    result = trajectory.result
    if by_query or not (result and result.fingerprint) or finds_nothing(result):
        return normalise(trajectory.sql or "")
    return repr((result.fingerprint, result.total_rows, result.rows))
