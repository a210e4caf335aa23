"""How much of an Answer is kept."""

from marsql_core.contracts.answers import Answer, Candidate, Trajectory
from marsql_core.contracts.data import Notice
from marsql_core.contracts.results import FINGERPRINTS, Result

MOST_ROWS = 1_000
MOST_BYTES = 2**20
NOT_KEPT = "The message was not kept."


def whole(answer: Answer) -> Answer:
    """With the first rows of a large result."""
    result = answer.result
    if result is None:
        return answer
    result = _first(result, MOST_ROWS)
    while result.rows and len(result.model_dump_json()) > MOST_BYTES:
        result = _first(result, len(result.rows) // 2)
    return answer.replace(result=result)


def bare(answer: Answer) -> Answer:
    """With no rows or observations, and none of the prose that may quote them. SQL stays."""
    return answer.replace(
        result=_result(answer.result),
        summary=None,
        # The options are made from SQL alone. Without any, the question is the model's prose.
        clarification=answer.clarification if answer.sql else None,
        explanation=None,
        candidates=list(map(_candidate, answer.candidates)),
        reason=_notice(answer.reason),
        warnings=list(map(_notice, answer.warnings)),
        trajectories=answer.trajectories and list(map(_trajectory, answer.trajectories)),
    )


def _first(result: Result, rows: int) -> Result:
    truncated = result.truncated or len(result.rows) > rows
    return result.replace(rows=result.rows[:rows], truncated=truncated)


def _notice(notice: Notice | None) -> Notice | None:
    return notice and notice.replace(message=NOT_KEPT)


def _result(result: Result | None) -> Result | None:
    return result and _first(result, 0).replace(
        **dict.fromkeys(FINGERPRINTS),
        error=_notice(result.error),
        hints=[],
        warnings=list(map(_notice, result.warnings)),
    )


def _candidate(candidate: Candidate) -> Candidate:
    return candidate.replace(result=_result(candidate.result), explanation=None, critiques=[])


def _trajectory(trajectory: Trajectory) -> Trajectory:
    turns = [turn.replace(thought="", observation=None) for turn in trajectory.turns]
    result, error = _result(trajectory.result), _notice(trajectory.error)
    return trajectory.replace(
        result=result, turns=turns, text="", remark=None, asks=None, critiques=[], error=error
    )
