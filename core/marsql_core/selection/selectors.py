"""What a selector declares, and ours. `pyproject.toml` registers them."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.registry import Registry
from marsql_core.selection.confidence import agreement, fitted_confidence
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

    def weight(self, trajectory: Trajectory) -> float:
        return (trajectory.fit if self.needs == "fits" else trajectory.score) or 0


def has_rows(group: Group) -> bool:
    """Every kind of vote puts an empty result last, since unrelated mistakes agree on it."""
    return group[0].result is not None and not group[0].result.empty


def most_votes(group: Group) -> tuple[float, ...]:
    return has_rows(group), len(group)


def best_score(group: Group) -> tuple[float, ...]:
    return group[0].score or 0, -group[0].number


def sum_of_scores(group: Group) -> tuple[float, ...]:
    return has_rows(group), sum(trajectory.score or 0 for trajectory in group), len(group)


def sum_of_fits(group: Group) -> tuple[float, ...]:
    return has_rows(group), sum(trajectory.fit or 0 for trajectory in group), len(group)


VOTE = Selector(most_votes)
VERIFIER = Selector(best_score, needs="scores")
WEIGHTED = Selector(sum_of_scores, needs="scores")
TOURNAMENT = Selector(most_votes, compare=knock_out)
FIT = Selector(sum_of_fits, needs="fits", confidence=fitted_confidence, min_confidence=0.05)
"""For a guided model, which writes a query for any text. Others are trusted to decline."""

SELECTORS = Registry[Selector]("selectors", Selector)
