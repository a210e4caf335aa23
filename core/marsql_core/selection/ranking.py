"""Grouping trajectories by their result, and ordering the groups."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.knowledge.inflection import is_english
from marsql_core.knowledge.wording import asks_for_order
from marsql_core.selection.selectors import SELECTORS, Group, Selector
from marsql_core.sql.text import normalise, reads_a_table

EMPTY_LEAD = 3
"""To win, an empty result needs so many times the votes of any other, since unrelated mistakes
agree on it. `benchmarks/empty_results.py` compares other values."""


def has_vote(trajectory: Trajectory) -> bool:
    """A query that reads no table can say anything, so it is no evidence about the data."""
    return trajectory.runs and reads_a_table(trajectory.sql or "")


def rank(trajectories: Iterable[Trajectory], name: str, question: str = "") -> list[Candidate]:
    """Best first, by the named selector's key. A query with no vote is below all that have one.

    Sets of rows are ranked first, as the papers do. Then each is parted into the results that a
    person would tell apart, and those are ranked in the same way.
    """
    selector = SELECTORS[name]

    def best_first(members: Iterable[Trajectory], by: Callable[[Any], Hashable]) -> list[Group]:
        groups: dict[Hashable, list[Trajectory]] = defaultdict(list)
        for t in sorted(members, key=lambda t: (-selector.weight(t), *_preference(t))):
            groups[by(t)].append(t)
        with SELECTORS.blaming(name):
            return sorted(groups.values(), key=lambda g: _standing(selector, g), reverse=True)

    sets = best_first((t for t in trajectories if t.sql and t.result), _set_of_rows)
    if selector.empty_may_win:
        sets = _with_convincing_empty_first(sets, selector)
    return [
        _candidate(variant)
        for group in sets
        for variant in best_first(
            group, _in_order if _is_ordered(question, group) else _as_multiset
        )
    ]


def _preference(trajectory: Trajectory) -> tuple[bool, int]:
    return bool(trajectory.repairs), trajectory.number


def _standing(selector: Selector, group: Group) -> tuple[bool, Any, int]:
    return has_vote(group[0]), selector.key(group), -min(t.number for t in group)


def _set_of_rows(trajectory: Trajectory) -> Hashable:
    assert trajectory.result is not None
    same = trajectory.result.fingerprint or (trajectory.runs, normalise(trajectory.sql or ""))
    return has_vote(trajectory), same


def _as_multiset(trajectory: Trajectory) -> Hashable:
    assert trajectory.result is not None
    return trajectory.result.multiset_fingerprint or trajectory.result.total_rows


def _in_order(trajectory: Trajectory) -> Hashable:
    assert trajectory.result is not None
    return trajectory.result.ordered_fingerprint or _as_multiset(trajectory)


def _is_ordered(question: str, group: Group) -> bool:
    """In a language whose words for sorting we do not know, most of the queries tell."""
    if asks_for_order(question):
        return True
    if not question or is_english(question):
        return False
    return 2 * sum(" order by " in normalise(t.sql or "") for t in group) > len(group)


def _with_convincing_empty_first(sets: list[Group], selector: Selector) -> list[Group]:
    """Only the queries whose values are in the data speak for it: the others may be misspelt."""
    voting = [group for group in sets if has_vote(group[0])]
    empty = next((group for group in voting if not group[0].finds_rows), None)
    if empty is None:
        return sets
    sound = [t for t in empty if t.values_stored]
    for rival in voting:
        outweighs = sum(map(selector.weight, rival)) > sum(map(selector.weight, sound))
        if rival is not empty and (len(sound) < EMPTY_LEAD * len(rival) or outweighs):
            return sets
    return [empty, *(group for group in sets if group is not empty)]


def _candidate(group: Group) -> Candidate:
    group = sorted(group, key=lambda trajectory: not trajectory.values_stored)
    best = group[0]
    assert best.sql is not None
    assert best.result is not None
    return Candidate(
        sql=best.sql,
        votes=len(group) if has_vote(best) else 0,
        score=best.score,
        fit=best.fit,
        explanation=best.explanation,
        repairs=best.repairs,
        critiques=best.critiques,
        fix=best.fix,
        trajectories=[trajectory.number for trajectory in group],
        result=best.result,
    )
