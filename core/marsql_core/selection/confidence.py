"""An estimate of the chance that the winning candidate is right.

`benchmarks/fit_confidence.py` fits the coefficients again.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from marsql_core.contracts.answers import Candidate, StopReason, Trajectory
from marsql_core.sql.text import normalise

_LOST = (StopReason.FAILED, StopReason.DEADLINE)
_TINY = 1e-9


def agreement(winner: Candidate, trajectories: Sequence[Trajectory]) -> float:
    """The winner's share of the votes, with one more cast against it: one of one is no proof."""
    return winner.votes / (1 + sum(t.stop_reason not in _LOST for t in trajectories))


def features(winner: Candidate, trajectories: Sequence[Trajectory]) -> dict[str, float]:
    wordings = {normalise(t.sql or "") for t in trajectories if t.number in winner.trajectories}
    found = {
        "bias": 1,
        "agreement": agreement(winner, trajectories),
        # Copies of one query are less of a proof than different queries with one result.
        "log_wordings": math.log(len(wordings)),
        "log_length": math.log(len(normalise(winner.sql).split())),
    }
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
        return min(chance, math.exp(known["log_score"] / 2)) if "log_score" in known else chance


BY_VOTES = Logistic({"bias": 0.3, "agreement": 4.0, "log_wordings": 0.3, "log_length": -0.45})
"""Fitted on seven published systems' answers, and on SmolLM3-3B's."""
BY_SCORE = Logistic({"bias": -1.0, "agreement": 3.0, "log_score": 0.5})
"""Fitted on SmolLM3-3B's answers to Spider train, with itself as the verifier."""
BY_FIT = Logistic({"bias": 0.4, "agreement": 2.1, "log_fit": 0.34})
"""Fitted on SmolLM2-360M's answers to Spider train. Such a model agrees on its mistakes."""
