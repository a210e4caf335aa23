"""Grouping trajectories by their result, and ordering the groups."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.selection.selectors import SELECTORS
from marsql_core.sql.text import normalise, reads_a_table


def has_vote(trajectory: Trajectory) -> bool:
    """A query that reads no table can say anything, so it is no evidence about the data."""
    return trajectory.runs and reads_a_table(trajectory.sql or "")


def rank(trajectories: Iterable[Trajectory], name: str) -> list[Candidate]:
    """Best first, by the named selector's key. A query with no vote is below all that have one."""
    selector = SELECTORS[name]
    groups: dict[tuple[bool, str], list[Trajectory]] = defaultdict(list)
    for t in sorted(trajectories, key=lambda t: (-selector.weight(t), bool(t.repairs), t.number)):
        if t.sql and t.result:
            groups[has_vote(t), t.result.fingerprint or f"{t.runs}: {normalise(t.sql)}"].append(t)

    def standing(key: tuple[bool, str]) -> tuple[bool, Any, int]:
        return key[0], selector.key(groups[key]), -min(t.number for t in groups[key])

    with SELECTORS.blaming(name):
        ordered = sorted(groups, key=standing, reverse=True)
    return [_candidate(groups[key], key[0]) for key in ordered]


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
