"""Running trajectories in waves, until one result has a safe lead."""

from collections.abc import Sequence
from math import comb

from marsql_core.contracts.answers import Trajectory
from marsql_core.selection.ranking import rank

SURE = 0.9


def is_safe(leader: int, rival: int, left: int) -> bool:
    """The trajectories left cannot close the gap, or the leader is likely the commoner result.

    From a uniform prior, the leader's share of these two results is Beta(leader + 1, rival + 1),
    and its chance of being under a half is a binomial tail.
    """
    draws = leader + rival + 1
    upset = sum(comb(draws, heads) for heads in range(rival + 1)) / 2**draws
    return leader - rival > left or bool(1 - upset >= SURE)


def next_wave(done: Sequence[Trajectory], planned: int, selector: str) -> int:
    """How many to run next: as few as could settle it, and none if it is settled.

    Only whole waves are looked at, so the answer does not depend on which call returns first.
    """
    left = planned - len(done)
    # An empty result needs more than a lead to win, so it can keep a run going, and not end it.
    votes = [c.votes for c in rank(done, selector) if c.votes and not c.result.empty]
    if (asking := sum(bool(trajectory.asks) for trajectory in done)) > max(votes, default=0):
        votes.insert(0, asking)
    leader, rival = (
        votes[0] if votes else 0,
        max([*votes[1:], sum(bool(t.values_stored) for t in done)]),
    )
    enough = next((n for n in range(left) if is_safe(leader + n, rival, left - n)), left)
    # Later waves have a least size, or a close race would crawl one trajectory at a time.
    return enough and min(left, max(enough, len(done) // 4))


def replay(trajectories: Sequence[Trajectory], selector: str) -> Sequence[Trajectory]:
    """Those of a full run that an early stop would have needed."""
    unscored, used = [t.replace(score=None) for t in trajectories], 0  # as they are while it runs
    while wave := next_wave(unscored[:used], len(trajectories), selector):
        used += wave
    return trajectories[:used]
