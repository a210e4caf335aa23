"""Whether the trajectories are divided between readings of a question."""

from collections.abc import Sequence
from dataclasses import dataclass

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.contracts.data import Notice
from marsql_core.contracts.results import Result
from marsql_core.selection.selectors import Selector

NEAR = 0.6
"""A rival is near with this much of the winner's support, as 6 votes are to 10."""
LEAST_SHARE = 0.2
"""Of the votes. Many results with a vote or two each are guesses, and not readings."""
MOST_RIVALS = 3


@dataclass(frozen=True)
class NearTie:
    readings: list[Candidate]
    """The winner, and then the rivals that are near it."""
    share: float
    """The winner's share of the support that it and its nearest rival have."""

    @property
    def warning(self) -> Notice:
        winner, *rivals = self.readings
        against = " and ".join(str(rival.votes) for rival in rivals)
        others = "others" if rivals[1:] else "another"
        return Notice(
            code="split",
            message=f"The trajectories are split: {winner.votes} for this result, and {against} "
            f"for {others}. The question may have more than one reading.",
        )


def find_split(
    ranked: Sequence[Candidate], trajectories: Sequence[Trajectory], selector: Selector
) -> NearTie | None:
    """A candidate's support is its votes, weighed as the selector weighs them."""
    weights = {t.number: selector.weight(t) if selector.needs else 1 for t in trajectories}
    is_weighed = any(weights[number] for each in ranked for number in each.trajectories)

    def support(candidate: Candidate) -> float:
        return sum(weights[n] for n in candidate.trajectories) if is_weighed else candidate.votes

    winner, *others = voted = [candidate for candidate in ranked if candidate.votes]
    enough = LEAST_SHARE * sum(candidate.votes for candidate in voted)
    near = [c for c in others if c.votes >= enough and support(c) >= NEAR * support(winner)]
    near = [rival for rival in near if not _only_moves_columns(winner.result, rival.result)]
    if not (near := sorted(near, key=support, reverse=True)[:MOST_RIVALS]):
        return None
    return NearTie([winner, *near], support(winner) / (support(winner) + support(near[0]) or 1))


def _only_moves_columns(one: Result, other: Result) -> bool:
    """As far as the first rows tell. That is no other reading of the question."""
    ours, theirs = (list(map(repr, zip(*each.rows, strict=True))) for each in (one, other))
    return one.total_rows == other.total_rows and ours != theirs and sorted(ours) == sorted(theirs)
