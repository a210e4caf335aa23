"""`--reward brisk`: 1 for the right result, less a tenth for each turn after the first."""

from marsql.plugins import FinishedEpisode


def brisk(episode: FinishedEpisode) -> float:
    extra_turns = len(episode.trajectory.turns) - 1
    return max(1 - extra_turns / 10, 0.1) if episode.right else 0.0
