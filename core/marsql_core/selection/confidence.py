"""An estimate of the chance that the winning candidate is right."""

import math
from collections.abc import Sequence

from marsql_core.contracts.answers import Candidate, StopReason, Trajectory

_LOST = (StopReason.FAILED, StopReason.DEADLINE)
COEFFICIENTS = _BIAS, _PER_AGREEMENT, _PER_LOG_FIT = 0.4, 2.1, 0.34
"""A logistic regression, fitted on SmolLM2-360M's answers to questions of Spider train.
`benchmarks/fit_guided.py` fits it again."""


def agreement(winner: Candidate, trajectories: Sequence[Trajectory]) -> float:
    """The winner's share of the votes, with one more cast against it: one of one is no proof."""
    return winner.votes / (1 + sum(t.stop_reason not in _LOST for t in trajectories))


def fitted_confidence(winner: Candidate, trajectories: Sequence[Trajectory]) -> float:
    """For a small model, which agrees with itself on mistakes: the winner's fit counts too."""
    agreed = agreement(winner, trajectories)
    if winner.fit is None:
        return agreed
    odds = math.exp(_BIAS + _PER_AGREEMENT * agreed) * winner.fit**_PER_LOG_FIT
    return float(odds / (1 + odds))
