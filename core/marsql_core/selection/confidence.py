"""An estimate of the chance that the winning candidate is right.

`benchmarks/fit_confidence.py` fits the coefficients again.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from marsql_core.contracts.answers import Candidate, StopReason, Trajectory

_LOST = (StopReason.FAILED, StopReason.DEADLINE)
_TINY = 1e-9


def agreement(winner: Candidate, trajectories: Sequence[Trajectory]) -> float:
    """The winner's share of the votes, with one more cast against it: one of one is no proof."""
    return winner.votes / (1 + sum(t.stop_reason not in _LOST for t in trajectories))


def features(winner: Candidate, trajectories: Sequence[Trajectory]) -> dict[str, float]:
    found = {"bias": 1, "agreement": agreement(winner, trajectories)}
    weights = {"log_score": winner.score, "log_fit": winner.fit}
    return found | {k: math.log(max(v, _TINY)) for k, v in weights.items() if v is not None}


@dataclass(frozen=True)
class Logistic:
    """A logistic regression on some of the `features`."""

    coefficients: Mapping[str, float]

    def __call__(self, winner: Candidate, trajectories: Sequence[Trajectory]) -> float:
        known = features(winner, trajectories)
        if not known.keys() >= self.coefficients.keys():
            return agreement(winner, trajectories)
        chance = 1 / (1 + math.exp(-sum(known[k] * c for k, c in self.coefficients.items())))
        # However many agree, a query that the verifier rejects is in doubt.
        return min(chance, 2 * (winner.score or 0)) if "log_score" in self.coefficients else chance


BY_VOTES = Logistic({"bias": -2.33, "agreement": 6.27})
"""Fitted on seven published systems' answers to Spider dev, and SmolLM3-3B's to Spider train."""
BY_WEIGHT = Logistic({"bias": -4.2, "agreement": 8.64, "log_score": 0.19})
BY_SCORE = Logistic({"bias": -2.5, "agreement": 6.48, "log_score": 0.81})
"""These two are fitted on SmolLM3-3B's answers to Spider train, with itself as the verifier."""
BY_FIT = Logistic({"bias": 0.4, "agreement": 2.1, "log_fit": 0.34})
"""Fitted on SmolLM2-360M's answers to Spider train. Such a model agrees on its mistakes."""
