"""Picking one answer from many trajectories.

It lives in core because the orchestrator must be able to vote while validation is down.
"""

from collections import defaultdict
from collections.abc import Iterable

from marsql_core.answers import Candidate, SelectorName, Trajectory
from marsql_core.sql_text import normalise


def rank(trajectories: Iterable[Trajectory], selector: SelectorName) -> list[Candidate]:
    """Group the trajectories by result and put the best candidate first.

    - `verifier`: the highest single score.
    - `vote`: the most trajectories.
    - `weighted`: the highest sum of scores.

    A query that fails ranks below all that run. In both kinds of vote an empty result ranks below
    the others, since unrelated mistakes agree on it. Ties break by trajectory number.
    """
    groups: dict[str, list[Trajectory]] = defaultdict(list)
    for trajectory in sorted(trajectories, key=lambda t: (-(t.score or 0), t.number)):
        if trajectory.sql and trajectory.result:
            fingerprint = trajectory.result.fingerprint
            groups[fingerprint or f"{trajectory.runs}: {normalise(trajectory.sql)}"].append(
                trajectory
            )

    def standing(group: list[Trajectory]) -> tuple[float, ...]:
        best = group[0]
        assert best.result is not None
        if selector == "verifier":
            return (best.runs, best.score or 0, -best.number)
        weight = sum(t.score or 0 for t in group) if selector == "weighted" else 0
        first = min(t.number for t in group)
        return (best.runs, not best.result.empty, weight, len(group), -first)

    return [_candidate(group) for group in sorted(groups.values(), key=standing, reverse=True)]


def _candidate(group: list[Trajectory]) -> Candidate:
    best = group[0]
    assert best.sql is not None
    assert best.result is not None
    return Candidate(
        sql=best.sql,
        votes=len(group) if best.runs else 0,
        score=best.score,
        trajectories=[trajectory.number for trajectory in group],
        result=best.result,
    )
