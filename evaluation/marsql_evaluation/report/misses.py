"""The questions that a run got wrong: where each was lost, and what was tried."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from marsql_core.contracts.answers import Trajectory
from marsql_core.sql.text import normalise
from marsql_evaluation.records import Marks, Metric, Outcome, Record
from marsql_evaluation.summary import is_right

Stage = Literal["grounding", "generation", "selection", "gold"]


@dataclass(frozen=True)
class Attempt:
    """The trajectories that ended in one query, best score first."""

    trajectories: list[Trajectory]
    outcome: Outcome
    picked: bool

    @property
    def routes(self) -> list[list[Trajectory]]:
        """The trajectories again, with those that took identical turns together."""
        routes = defaultdict(list)
        for trajectory in self.trajectories:
            route = (*trajectory.turns, trajectory.stop_reason, trajectory.error)
            routes[route].append(trajectory)
        return list(routes.values())


@dataclass(frozen=True)
class Miss:
    record: Record
    marks: Marks
    stage: Stage
    attempts: list[Attempt]
    """The picked one, then those that are right, then the most frequent."""


def find_misses(records: Sequence[Record], metric: Metric) -> list[Miss]:
    return [
        Miss(record, marks, _lost_at(record, marks), _attempts(record, marks))
        for record in records
        if (marks := record.marks.get(metric)) and not is_right(record, metric)
    ]


def _lost_at(record: Record, marks: Marks) -> Stage:
    if marks.gold_error or marks.picked == "gold_failed":
        return "gold"
    if "right" in marks.trajectories:
        return "selection"
    return "grounding" if record.missed_by_grounding() else "generation"


def _attempts(record: Record, marks: Marks) -> list[Attempt]:
    queries = {sql: sql and normalise(sql) for sql in {t.sql for t in record.trajectories}}
    # The outcome is part of the key: `spider` reads the text, so like queries can fare differently.
    groups: dict[tuple[str | None, Outcome], list[Trajectory]] = defaultdict(list)
    for trajectory in sorted(record.trajectories, key=lambda t: (-(t.score or 0), t.number)):
        groups[queries[trajectory.sql], marks.trajectories[trajectory.number]].append(trajectory)
    attempts = [
        Attempt(group, outcome, picked=bool(query) and any(t.sql == record.sql for t in group))
        for (query, outcome), group in groups.items()
    ]
    return sorted(
        attempts, key=lambda a: (not a.picked, a.outcome != "right", -len(a.trajectories))
    )
