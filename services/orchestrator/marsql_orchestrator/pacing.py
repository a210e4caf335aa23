"""How many trajectories to run at once, so that a slow engine finishes some rather than none."""

import math
from dataclasses import dataclass

from marsql_core.contracts.models import ModelInfo

TRAJECTORY_TOKENS = 300
"""A guess at a trajectory's work, in tokens written, until one has been timed."""
MARGIN = 1.25
SHEDDING = ((0.6, 1 / 4), (0.8, 0))
"""Once this share of a wave's time is gone with nothing finished, only this share of it goes on."""


@dataclass
class Pace:
    """An engine that is not known to be slow is given all at once, as batching makes that cheap."""

    model: ModelInfo
    seconds_each: float | None = None
    """What the last wave took for each trajectory that it finished."""

    def wave(self, wanted: int, seconds_left: float) -> int:
        """0 if there is no time for another."""
        abilities = self.model.abilities
        speed = abilities.tokens_a_second if abilities and abilities.slow else None
        if speed and not self.model.embedded:
            # It would read the prompt again for any more, which costs more than a batch gains.
            wanted = min(wanted, self.model.samples_together)
        if seconds_left == math.inf:
            return wanted
        if self.seconds_each is not None:
            return max(0, min(wanted, int(seconds_left / (self.seconds_each * MARGIN))))
        if not speed:
            return wanted
        guess = (TRAJECTORY_TOKENS + self.model.thinking_tokens) / speed
        return wanted if 2 * wanted * guess < seconds_left else min(wanted, 1)

    def record(self, finished: int, seconds: float) -> None:
        self.seconds_each = max(seconds, 1e-3) / finished if finished else math.inf
