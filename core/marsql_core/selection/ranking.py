"""Picking one answer from many trajectories.

It lives in core because the orchestrator must be able to vote while validation is down.
"""

from collections import defaultdict
from collections.abc import Iterable

from marsql_core.contracts.answers import Candidate, SelectorName, Trajectory
from marsql_core.sql.text import normalise, reads_a_table


def has_vote(trajectory: Trajectory) -> bool:
    """A query that reads no table can say anything, so it is no evidence about the data."""
    return trajectory.runs and reads_a_table(trajectory.sql or "")


def weight(trajectory: Trajectory, selector: SelectorName) -> float:
    return (trajectory.fit if selector == "fit" else trajectory.score) or 0


def rank(trajectories: Iterable[Trajectory], selector: SelectorName) -> list[Candidate]:
    """Group the trajectories by result and put the best candidate first.

    - `verifier`: the highest single score.
    - `vote`: the most trajectories. A `tournament` starts from this order.
    - `weighted`: the highest sum of scores.
    - `fit`: the highest sum of fits.

    A query with no vote ranks below all that have one. In every kind of vote an empty result ranks
    below the others, since unrelated mistakes agree on it. Ties break by trajectory number.
    """
    groups: dict[tuple[bool, str], list[Trajectory]] = defaultdict(list)
    for t in sorted(trajectories, key=lambda t: (-weight(t, selector), bool(t.repairs), t.number)):
        if t.sql and t.result:
            groups[has_vote(t), t.result.fingerprint or f"{t.runs}: {normalise(t.sql)}"].append(t)

    def standing(key: tuple[bool, str]) -> tuple[float, ...]:
        (counts, _), group = key, groups[key]
        best = group[0]
        assert best.result is not None
        if selector == "verifier":
            return (counts, best.score or 0, -best.number)
        total = sum(weight(t, selector) for t in group) if selector in ("weighted", "fit") else 0
        first = min(t.number for t in group)
        return (counts, not best.result.empty, total, len(group), -first)

    return [_candidate(groups[key], key[0]) for key in sorted(groups, key=standing, reverse=True)]


def _candidate(group: list[Trajectory], counts: bool) -> Candidate:
    best = group[0]
    assert best.sql is not None
    assert best.result is not None
    return Candidate(
        sql=best.sql,
        votes=len(group) if counts else 0,
        score=best.score,
        fit=best.fit,
        explanation=best.explanation,
        repairs=best.repairs,
        critiques=best.critiques,
        fix=best.fix,
        trajectories=[trajectory.number for trajectory in group],
        result=best.result,
    )
