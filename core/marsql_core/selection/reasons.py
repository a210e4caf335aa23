"""Why a question has no answer."""

from collections import Counter
from collections.abc import Sequence

from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.data import Notice

MOST_QUOTED = 600
_ENDINGS = {
    StopReason.SOLUTION: "wrote a query that reads no table",
    StopReason.DECLINED: "took it for an order to change data, which marsql never does",
    StopReason.DEADLINE: "ran out of time",
    StopReason.TURN_LIMIT: "gave no solution in the turns that they had",
}


def why_none(trajectories: Sequence[Trajectory]) -> Notice:
    """No trajectory has a vote."""
    endings = Counter(map(_ending, trajectories)).most_common()
    reasons = "; ".join(f"{count} {text}" for text, count in endings)
    code = "no_candidate_runs"
    if all(t.stop_reason == StopReason.CONTEXT_FULL for t in trajectories):
        code = "context_full"
    elif 2 * sum(t.runs or t.stop_reason == StopReason.DECLINED for t in trajectories) > len(
        trajectories
    ):
        code = "declined"
    message = f"Of {len(trajectories)} trajectories, {reasons}."
    if said := remark(trajectories):
        said = " ".join(said.split())
        message += f" The model said: {said[:MOST_QUOTED]}{'…' if said[MOST_QUOTED:] else ''}"
    return Notice(code=code, message=message)


def remark(trajectories: Sequence[Trajectory]) -> str | None:
    return next((trajectory.remark for trajectory in trajectories if trajectory.remark), None)


def too_doubtful(confidence: float, least: float) -> Notice:
    return Notice(
        code="low_confidence",
        message=f"The best query has a confidence of {confidence:g}, and an answer needs {least:g} "
        "(pipeline.min_confidence). Is the question about this database?",
    )


def _ending(trajectory: Trajectory) -> str:
    if trajectory.result and trajectory.result.error:
        return f"ended in a query that fails ({trajectory.result.error.message})"
    if trajectory.error and trajectory.stop_reason == StopReason.TOKEN_LIMIT:
        return f"were cut off by the token limit ({trajectory.error.message})"
    if trajectory.error:
        return f"could not go on ({trajectory.error.message})"
    return _ENDINGS[trajectory.stop_reason]
