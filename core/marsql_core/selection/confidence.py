"""An estimate of the chance that the winning candidate is right."""

import math
from collections.abc import Sequence

from marsql_core.contracts.answers import Candidate, SelectorName, StopReason, Trajectory

_LOST = (StopReason.FAILED, StopReason.DEADLINE)
_BIAS, _PER_AGREEMENT, _PER_LOG_FIT = 0.4, 2.1, 0.34
"""A logistic regression, fitted on SmolLM2-360M's answers to questions of Spider train."""


def agreement(winner: Candidate, trajectories: Sequence[Trajectory]) -> float:
    """The winner's share of the votes, with one more cast against it: one of one is no proof."""
    return winner.votes / (1 + sum(t.stop_reason not in _LOST for t in trajectories))


def confidence(
    winner: Candidate,
    trajectories: Sequence[Trajectory],
    selector: SelectorName,
    answerable: float = 1.0,
) -> float:
    """Agreement, unless the selector is `fit`.

    That selector is for a small model, which agrees with itself on mistakes and writes a query for
    any text. So the fit counts too, as does the chance that the question is about the database.
    """
    agreed = agreement(winner, trajectories)
    if selector != "fit":
        return round(agreed, 3)
    if winner.fit is None:
        return round(answerable * agreed, 3)
    odds = math.exp(_BIAS + _PER_AGREEMENT * agreed) * winner.fit**_PER_LOG_FIT
    return round(float(answerable * odds / (1 + odds)), 3)
