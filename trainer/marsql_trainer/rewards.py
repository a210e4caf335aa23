"""What an episode earns. These are pure functions; the environment does the running."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_trainer.problems import TrainingProblem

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
class Score:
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


def mars(
    problem: TrainingProblem,
    trajectory: Trajectory,
    last_words: str | None,
    must_think: bool = True,
) -> Score:
    """MARS-SQL: -1 for bad format or no solution, 1 for the gold result, and otherwise 0.

    `last_words` is the last reply before the episode tidied it; None if the tags were not the
    model's to write. `must_think` is off where the prompt asks for no thought.
    """
    turns, right = trajectory.turns, problem.solved_by(trajectory)
    if trajectory.stop_reason != StopReason.SOLUTION:
        return Score(-1, "unfinished", right, len(turns))
    if last_words is not None:
        thinks = not must_think or all(turn.thought for turn in turns[1:] or turns)
        solutions = last_words.rpartition("</think>")[2].count("<solution>")
        if not (thinks and solutions == 1 and _CLEAN_SOLUTION.search(last_words)):
            return Score(-1, "bad_format", right, len(turns))
    return Score(float(right), "right" if right else "wrong", right, len(turns))


def sql_r1(problem: TrainingProblem, trajectory: Trajectory) -> Score:
    """SQL-R1: format 1, execution 2 and result 3, each won or lost in turn, and then length."""
    right = problem.solved_by(trajectory)
    if trajectory.stop_reason in _OUT_OF_ROOM:
        return Score(-1, "unfinished", right)
    parts = _THINK_AND_ANSWER.fullmatch(trajectory.text)
    if not (parts and trajectory.sql and _FENCED.search(parts["answer"])):
        return Score(-1, "bad_format", right)
    if not trajectory.runs or trajectory.repairs:
        return Score(1 - 2, "wrong", right)
    if not right:
        return Score(1 + 2 - 3, "wrong", right)
    think, answer = parts["think"].strip(), parts["answer"].strip()
    length = 0.5 * min(1, len(think + answer) / LONG_ENOUGH) + len(trajectory.sql) / len(answer)
    return Score(1 + 2 + 3 + length, "right", right)


def grounding(named: Collection[str] | None, needed: Collection[str], width: int) -> Score:
    """For one table of `width` columns: -1 if unreadable, below 0 if a needed column is missing,
    and from 1 for the exact set down to 0.25 for one with every spare column."""
    if named is None:
        return Score(-1, "bad_format", right=False)
    if missing := {*needed} - {*named}:
        return Score(-0.25 - 0.5 * len(missing) / len(needed), "wrong", right=False)
    if spare := {*named} - {*needed}:
        return Score(0.75 - 0.5 * len(spare) / (width - len(needed)), "wrong", right=False)
    return Score(1, "right", right=True)
