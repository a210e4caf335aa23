"""Two runs on the questions that they share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from marsql_evaluation.records import Metric, Record
from marsql_evaluation.statistics import mcnemar
from marsql_evaluation.summary import Share, is_right

SIGNIFICANT = 0.05


class Dispute(NamedTuple):
    """A question that one run got right and the other did not."""

    right: Record
    missed: Record


@dataclass(frozen=True)
class Comparison:
    first: Share
    second: Share
    only_first: list[Dispute]
    only_second: list[Dispute]
    other_gold: int
    """How many of the common questions have a different gold query in each run."""

    @property
    def p_value(self) -> float:
        return mcnemar(len(self.only_first), len(self.only_second))

    @property
    def is_regression(self) -> bool:
        """The second lost more than chance explains, by a one-sided test."""
        return len(self.only_first) > len(self.only_second) and self.p_value / 2 < SIGNIFICANT


def compare(first: Sequence[Record], second: Sequence[Record], metric: Metric) -> Comparison | None:
    """None if the runs have no question in common. All the records must have marks."""
    partners = dict(_by_question(second))
    pairs = [(record, partners[key]) for key, record in _by_question(first) if key in partners]
    if not pairs:
        return None
    disputed = [(a, b) for a, b in pairs if is_right(a, metric) != is_right(b, metric)]
    return Comparison(
        first=Share.of(is_right(a, metric) for a, _ in pairs),
        second=Share.of(is_right(b, metric) for _, b in pairs),
        only_first=[Dispute(a, b) for a, b in disputed if is_right(a, metric)],
        only_second=[Dispute(b, a) for a, b in disputed if is_right(b, metric)],
        other_gold=sum(a.example.sql != b.example.sql for a, b in pairs),
    )


def _by_question(records: Sequence[Record]) -> Iterator[tuple[tuple[str, int], Record]]:
    """A file may ask a question twice; the second asking then pairs with the second."""
    seen: Counter[str] = Counter()
    for record in records:
        seen[record.example.id] += 1
        yield (record.example.id, seen[record.example.id]), record
