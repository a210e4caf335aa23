"""What an episode earns. These are pure functions, and `pyproject.toml` registers them."""

import math
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.ports import Task
from marsql_core.registry import Registry

Outcome = Literal["right", "wrong", "bad_format", "unfinished"]

_OUT_OF_ROOM = (StopReason.TOKEN_LIMIT, StopReason.CONTEXT_FULL)
_CLEAN_SOLUTION = re.compile(
    r"<solution>(?:(?!</?(?:think|sql|solution|observation)>).)*</solution>\s*\Z", re.DOTALL
)
_THINK_AND_ANSWER = re.compile(
    r"\s*<think>(?P<think>(?:(?!</?think>).)*)</think>\s*"
    r"<answer>(?P<answer>(?:(?!</?answer>).)*)</answer>\s*",
    re.DOTALL,
)
_FENCED = re.compile(r"```sql\b.*```", re.DOTALL)
LONG_ENOUGH = 2048
"""In characters: SQL-R1 pays no more for a longer reply."""


@dataclass(frozen=True)
class EpisodeScore:
    reward: float
    outcome: Outcome
    right: bool
    """The result is right, whatever the format."""
    turns: int = 1

    @property
    def figures(self) -> dict[str, float]:
        """Their means over a batch are the curves to watch."""
        return {
            "right": float(self.right),
            "bad_format": float(self.outcome == "bad_format"),
            "unfinished": float(self.outcome == "unfinished"),
            "turns": float(self.turns),
        }


@dataclass(frozen=True)
class FinishedEpisode:
    """What a reward is given."""

    task: Task
    gold_sql: str
    trajectory: Trajectory
    right: bool
    """Its query gave the gold result, with no repair."""
    last_words: str | None = None
    """The last reply before it was tidied; None if the tags were not the model's to write."""
    must_think: bool = True
    """Off where the prompt asks for no thought."""


Reward = Callable[[FinishedEpisode], float | EpisodeScore]
"""Pays for an episode. With an `EpisodeScore`, it also says what the training curves count."""
REWARDS = Registry[Reward]("rewards", Callable)  # type: ignore[arg-type]


def pay(name: str, episode: FinishedEpisode) -> EpisodeScore:
    reward, right = REWARDS[name], episode.right
    with REWARDS.blaming(name):
        if not isinstance(score := reward(episode), EpisodeScore):
            turns = len(episode.trajectory.turns)
            score = EpisodeScore(float(score), "right" if right else "wrong", right, turns)
        if not math.isfinite(score.reward):
            raise ValueError(f"it paid {score.reward}")
    return score


def mars(episode: FinishedEpisode) -> EpisodeScore:
    """MARS-SQL: -1 for bad format or no solution, 1 for the gold result, and otherwise 0."""
    trajectory, last_words = episode.trajectory, episode.last_words
    turns, right = trajectory.turns, episode.right
    if trajectory.stop_reason != StopReason.SOLUTION:
        return EpisodeScore(-1, "unfinished", right, len(turns))
    if last_words is not None:
        thinks = not episode.must_think or all(turn.thought for turn in turns[1:] or turns)
        solutions = last_words.rpartition("</think>")[2].count("<solution>")
        if not (thinks and solutions == 1 and _CLEAN_SOLUTION.search(last_words)):
            return EpisodeScore(-1, "bad_format", right, len(turns))
    return EpisodeScore(float(right), "right" if right else "wrong", right, len(turns))


def sql_r1(episode: FinishedEpisode) -> EpisodeScore:
    """SQL-R1: format 1, execution 2 and result 3, each won or lost in turn, and then length."""
    trajectory, right = episode.trajectory, episode.right
    if trajectory.stop_reason in _OUT_OF_ROOM:
        return EpisodeScore(-1, "unfinished", right)
    parts = _THINK_AND_ANSWER.fullmatch(trajectory.text)
    if not (parts and trajectory.sql and _FENCED.search(parts["answer"])):
        return EpisodeScore(-1, "bad_format", right)
    if not trajectory.runs or trajectory.repairs:
        return EpisodeScore(1 - 2, "wrong", right)
    if not right:
        return EpisodeScore(1 + 2 - 3, "wrong", right)
    think, answer = parts["think"].strip(), parts["answer"].strip()
    length = 0.5 * min(1, len(think + answer) / LONG_ENOUGH) + len(trajectory.sql) / len(answer)
    return EpisodeScore(1 + 2 + 3 + length, "right", right)


def grounding(named: Collection[str] | None, needed: Collection[str], width: int) -> EpisodeScore:
    """For one table of `width` columns: -1 if unreadable, below 0 if a needed column is missing,
    and from 1 for the exact set down to 0.25 for one with every spare column."""
    if named is None:
        return EpisodeScore(-1, "bad_format", right=False)
    if missing := {*needed} - {*named}:
        return EpisodeScore(-0.25 - 0.5 * len(missing) / len(needed), "wrong", right=False)
    if spare := {*named} - {*needed}:
        return EpisodeScore(0.75 - 0.5 * len(spare) / (width - len(needed)), "wrong", right=False)
    return EpisodeScore(1, "right", right=True)
