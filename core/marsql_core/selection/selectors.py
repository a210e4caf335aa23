"""What a selector declares, and ours. `pyproject.toml` registers them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.registry import Registry
from marsql_core.selection.confidence import BY_FIT, BY_SCORE, BY_VOTES, BY_WEIGHT, agreement
from marsql_core.selection.tournament import PickBest, knock_out

Group = Sequence[Trajectory]
"""Trajectories with one result. Each has its `sql` and `result`, and the first speaks for all."""


@dataclass(frozen=True)
class Selector:
    """A rule that orders a question's candidates."""

    key: Callable[[Group], Any]
    """A number or a tuple: the highest wins. Ties go to the earliest trajectory."""
    needs: Literal["scores", "fits"] | None = None
    """Each trajectory's `score` from the verifier, or its `fit` to the question."""
    compare: Callable[[list[Candidate], PickBest], Awaitable[list[Candidate]]] | None = None
    """Reorders what `key` ranked, by asking a model for the best of a few."""
    confidence: Callable[[Candidate, Sequence[Trajectory]], float] = agreement
    """Given the winner and all the trajectories, its chance of being right."""
    min_confidence: float = 0
    """The default of `pipeline.min_confidence`."""
    empty_may_win: bool = False
    """Whatever `key` says, an empty result wins if far more agree on it, with stored values."""
    rule: str = ""
    """Why its winner won, as a sentence for the Answer's `why`."""

    def weight(self, trajectory: Trajectory) -> float:
        return (trajectory.fit if self.needs == "fits" else trajectory.score) or 0


def has_rows(group: Group) -> bool:
    """Every kind of vote first puts an empty result last, since unrelated mistakes agree on it."""
    return group[0].result is not None and not group[0].result.empty


def most_votes(group: Group) -> tuple[float, ...]:
    return has_rows(group), len(group)


def best_score(group: Group) -> tuple[float, ...]:
    return group[0].score or 0, -group[0].number


def sum_of_scores(group: Group) -> tuple[float, ...]:
    return has_rows(group), sum(trajectory.score or 0 for trajectory in group), len(group)


def sum_of_fits(group: Group) -> tuple[float, ...]:
    return has_rows(group), sum(trajectory.fit or 0 for trajectory in group), len(group)


VOTE = Selector(most_votes, confidence=BY_VOTES, empty_may_win=True, rule="It has the most votes.")
VERIFIER = Selector(
    best_score, needs="scores", confidence=BY_SCORE, rule="The verifier scored it highest."
)
WEIGHTED = Selector(
    sum_of_scores,
    needs="scores",
    confidence=BY_WEIGHT,
    empty_may_win=True,
    rule="It has the most votes, each weighed by the verifier's score.",
)
TOURNAMENT = replace(VOTE, compare=knock_out, rule="A model preferred it to its rivals.")
FIT = Selector(
    sum_of_fits,
    needs="fits",
    confidence=BY_FIT,
    min_confidence=0.05,
    empty_may_win=True,
    rule="It has the most votes, each weighed by how well its query fits the question.",
)
"""For a guided model, which writes a query for any text. Others are trusted to decline."""

SELECTORS = Registry[Selector]("selectors", Selector)
