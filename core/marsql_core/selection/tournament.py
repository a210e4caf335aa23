"""MATS's knockout: candidates meet in small groups, and each group's winner goes on."""

from collections.abc import Awaitable, Callable

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Candidate

GROUP = 3

PickBest = Callable[[list[Candidate]], Awaitable[int | None]]
"""Gives the index of a group's winner, or None if it cannot say."""


async def knock_out(ranked: list[Candidate], pick_best: PickBest) -> list[Candidate]:
    """Reorder candidates that are ranked by votes: the winner first, then by how far each got.

    A group that is not judged is won by its first, which has the most votes.
    """

    async def play(group: list[Candidate]) -> Candidate:
        return group[(await pick_best(group) if group[1:] else None) or 0]

    alive = [candidate for candidate in ranked if candidate.votes]
    out = [candidate for candidate in ranked if not candidate.votes]
    while alive[1:]:
        groups = [alive[start : start + GROUP] for start in range(0, len(alive), GROUP)]
        winners = await all_of(map(play, groups))
        alive, out = winners, [candidate for candidate in alive if candidate not in winners] + out
    return alive + out
