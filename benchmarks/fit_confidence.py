"""Fit a selector's confidence again, and measure how well it is calibrated.

    python -m benchmarks.fit_confidence SELECTOR RUN... [--metric bird] [--also RUN]...

A RUN is a file of `marsql eval run` or `eval select`. Each weighs the same in the fit, whatever its
length; one given with --also is only measured. A figure for the new coefficients is
cross-validated, with each database kept to one fold. Nothing is changed, and nothing is timed.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.contracts.errors import InputError
from marsql_core.selection.confidence import Logistic, agreement, features
from marsql_core.selection.ranking import rank
from marsql_core.selection.selectors import SELECTORS
from marsql_core.selection.splits import find_split
from marsql_evaluation.calibration import calibrate
from marsql_evaluation.records import Metric, Record
from marsql_evaluation.runs import read_run

FOLDS = 5
RIDGE = 0.01
"""Keeps the coefficients finite where a few answers can be told apart perfectly."""


@dataclass(frozen=True)
class Winner:
    run: str
    database: str
    candidate: Candidate
    trajectories: list[Trajectory]
    ceiling: float
    """That of a near tie."""
    right: bool

    def confidence(self, estimate: Callable) -> float:
        return min(estimate(self.candidate, self.trajectories), self.ceiling)


def winner_of(record: Record, metric: Metric, selector: str, run: str = "") -> Winner | None:
    ranked = rank(record.trajectories, selector, record.example.question)
    if not (ranked and (best := ranked[0]).votes and metric in record.marks):
        return None
    right = record.marks[metric].trajectories[best.trajectories[0]] == "right"
    split = find_split(ranked, record.trajectories, SELECTORS[selector])
    ceiling = split.share if split else 1
    return Winner(run, record.example.database, best, record.trajectories, ceiling, right)


def held_out_fits(rows: Sequence, fit: Callable) -> dict:
    """For each database, what is fitted without it and the others of its fold."""
    names = sorted({row.database for row in rows})
    if len(names) < 2:
        raise InputError("Cross-validation needs usable questions about two databases or more.")
    fits = {}
    for fold in (names[start::FOLDS] for start in range(min(FOLDS, len(names)))):
        fits |= dict.fromkeys(fold, fit([row for row in rows if row.database not in fold]))
    return fits


def fit_like(shipped: Logistic, winners: Sequence[Winner]) -> Logistic:
    """Logistic regression on the same features, by Newton's method."""
    names, sizes = list(shipped.coefficients), Counter(winner.run for winner in winners)
    known = [(w, features(w.candidate, w.trajectories)) for w in winners]
    known = [(w, found) for w, found in known if found.keys() >= set(names)]
    inputs = np.array([[found[name] for name in names] for _, found in known])
    right = np.array([w.right for w, _ in known])
    weights = np.array([min(sizes.values()) / sizes[w.run] for w, _ in known])
    fitted = np.zeros(len(names))
    for _ in range(50):
        chance = np.exp(-np.logaddexp(0, -inputs @ fitted))
        gradient = inputs.T @ (weights * (right - chance)) - RIDGE * fitted
        curvature = inputs.T * (weights * chance * (1 - chance)) @ inputs
        fitted += np.linalg.solve(curvature + RIDGE * np.eye(len(names)), gradient)
    return Logistic(dict(zip(names, fitted.round(2).tolist(), strict=True)))


def report(winners: Sequence[Winner], shipped: Logistic, new: Callable[[Winner], Logistic]) -> None:
    print(f"{winners[0].run}: {sum(w.right for w in winners)} of {len(winners)} answers are right")
    for name, confidence in {
        "the share of votes": lambda w: agreement(w.candidate, w.trajectories),
        "shipped": lambda w: w.confidence(shipped),
        "new, held out": lambda w: w.confidence(new(w)),
    }.items():
        found = calibrate([(confidence(w), w.right) for w in winners])
        bands = ", ".join(f"{b.correct}/{b.total} at {b.confidence:.2f}" for b in found.bands)
        print(f"  {name:20} error {found.error:.3f}, AUROC {found.auroc or 0:.3f}; {bands}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("selector", choices=["vote", "weighted", "verifier", "fit"])
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--also", type=Path, action="append", default=[])
    parser.add_argument("--metric", choices=["spider", "bird"], default="spider")
    given = parser.parse_args()

    def winners_of(path: Path) -> list[Winner]:
        records = read_run(path).records
        return [w for r in records if (w := winner_of(r, given.metric, given.selector, path.name))]

    shipped, runs = SELECTORS[given.selector].confidence, list(map(winners_of, given.runs))
    pooled = [winner for run in runs for winner in run]
    new, held_out = fit_like(shipped, pooled), held_out_fits(pooled, lambda w: fit_like(shipped, w))
    print(f"shipped: {shipped.coefficients}\nnew:     {new.coefficients}")
    for run in [*runs, *map(winners_of, given.also)]:
        report(run, shipped, lambda winner: held_out.get(winner.database, new))


if __name__ == "__main__":
    main()
