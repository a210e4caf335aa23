"""Why a question has the answer that it has, or has none."""

from collections import Counter
from collections.abc import Sequence

from marsql_core.contracts.answers import Candidate, StopReason, Trajectory
from marsql_core.contracts.data import Notice
from marsql_core.selection.selectors import SELECTORS

MOST_QUOTED = 600
ASKS = "The model asks: "
_ENDINGS = {
    StopReason.SOLUTION: "wrote a query that reads no table",
    StopReason.DECLINED: "took it for an order to change data, which marsql never does",
    StopReason.DEADLINE: "ran out of time",
    StopReason.TURN_LIMIT: "gave no solution in the turns that they had",
}


def why_picked(
    ranked: Sequence[Candidate], trajectories: Sequence[Trajectory], name: str
) -> Notice:
    selector, by_number = SELECTORS[name], {t.number: t for t in trajectories}
    winner, *rivals = (candidate for candidate in ranked if candidate.votes)

    def same_rows(one: Candidate) -> list[Candidate]:
        rows = one.result.fingerprint
        return [c for c in (winner, *rivals) if c is one or (rows and c.result.fingerprint == rows)]

    def ties_with(rival: Candidate) -> bool:
        """Sets of rows are compared whole, and the variants of one set with each other."""
        whole = rival not in same_rows(winner)
        groups = (same_rows(each) if whole else [each] for each in (winner, rival))
        with SELECTORS.blaming(name):
            ours, theirs = (
                selector.key([by_number[n] for each in group for n in each.trajectories])
                for group in groups
            )
            return bool(ours == theirs)

    if not rivals:
        return Notice(code="only_result", message="No query that ran gave another result.")
    if winner.result.empty and selector.empty_may_win and not selector.compare:
        message = "Far more found nothing than found rows, and no text that they seek is missing."
        return Notice(code="empty", message=message)
    if not selector.compare and any(map(ties_with, rivals)):
        return Notice(code="tie", message="It tied with another result, and was reached first.")
    message = selector.rule or f"The selector {name} picked it."
    leader = max(rivals, key=lambda rival: rival.votes)
    if selector.empty_may_win and not selector.compare:
        if leader.result.empty and leader.votes > winner.votes:
            is_sound = all(by_number[number].values_stored for number in leader.trajectories)
            doubt = "unrelated mistakes agree on that" if is_sound else "their values may be wrong"
            message = f"It is the best that finds rows. {leader.votes} found none, but {doubt}."
        elif leader.votes >= winner.votes and same_rows(winner)[1:]:
            message += " Those with the same rows, in another order or repeated, count for it."
    return Notice(code=name, message=message)


def question_for_user(trajectories: Sequence[Trajectory]) -> str | None:
    """What the model asks, if more trajectories ask something than reach any one result."""
    asked = Counter(t.asks for t in trajectories if t.asks)
    reached = Counter(t.result.fingerprint for t in trajectories if t.result and t.runs)
    return asked.most_common(1)[0][0] if asked.total() > max(reached.values(), default=0) else None


def ambiguous(question: str) -> Notice:
    return Notice(code="ambiguous", message=ASKS + question)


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
    return "asked the user a question" if trajectory.asks else _ENDINGS[trajectory.stop_reason]
