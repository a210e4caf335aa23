"""Accuracy against the number of trajectories."""

from collections.abc import Sequence
from dataclasses import dataclass

from marsql_evaluation.records import Metric, Record
from marsql_evaluation.summary import Share, picks_right, selectors_for


@dataclass(frozen=True)
class Curves:
    """Each list has an accuracy, from 0 to 100, for each of `counts`."""

    counts: list[int]
    selectors: dict[str, list[float]]
    ceiling: list[float]
    """pass@n: one of the first n trajectories is right."""


def accuracy_curves(records: Sequence[Record], metric: Metric) -> Curves | None:
    """None unless there was something to choose from."""
    outcomes = [record.marks[metric].trajectories for record in records]
    most = max(map(len, outcomes))
    if most < 2:
        return None
    # Doubling keeps the work linear in the trajectories, and gains flatten out on that scale.
    counts = [*(2**power for power in range((most - 1).bit_length())), most]

    def accuracy(selector: str, n: int) -> float:
        return Share.of(picks_right(record, metric, selector, n) for record in records).accuracy

    return Curves(
        counts=counts,
        selectors={name: [accuracy(name, n) for n in counts] for name in selectors_for(records)},
        ceiling=[Share.of("right" in each[:n] for each in outcomes).accuracy for n in counts],
    )
