"""One time budget for a question, shared out among its stages."""

import asyncio
import math
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from enum import Enum

from marsql_core.contracts.errors import DeadlineExceeded
from marsql_core.http.context import deadline_at


class Until(float, Enum):
    """How much of the budget may be gone when a stage ends, so that the later ones get a turn."""

    RECALL = 0.25
    QUEUE = 0.5
    GROUNDING = 0.6
    DRAFTING = 0.65
    """Generation, in a recipe that goes on to revise its queries."""
    CRITIQUE = 0.76
    FIXING = 0.87
    GENERATION = 0.9
    VALIDATION = SELECTION = 0.96
    SUMMARY = 0.99
    ANSWER = 1.0


def _now() -> float:
    return asyncio.get_running_loop().time()


@dataclass
class Deadline:
    seconds: float | None
    started: float = field(default_factory=_now)

    @property
    def elapsed(self) -> float:
        return _now() - self.started

    def allow(self, until: Until) -> AbstractAsyncContextManager[object]:
        end = None if self.seconds is None else self.started + self.seconds * until.value
        return deadline_at(end)

    def left(self, until: Until) -> float:
        return math.inf if self.seconds is None else self.seconds * until.value - self.elapsed

    def exceeded(self, cause: str) -> DeadlineExceeded:
        fix = "If it is only slow, raise timeout_s or limits.question_timeout_s."
        return DeadlineExceeded(f"No answer was found within {self.seconds:g} s: {cause}. {fix}")
