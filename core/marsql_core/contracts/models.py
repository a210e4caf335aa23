"""What is known of a model: its name, and what it was seen to do."""

from typing import Literal

from marsql_core.contracts.data import Data

Thinks = Literal["never", "optional", "always"]
Precision = Literal["float32", "bfloat16", "float16", "int8"]
SLOW = 40
"""In tokens a second."""


class Abilities(Data):
    """What a model was seen to do, on the engine that runs it."""

    thinks: Thinks
    """`optional`: it reasons before it answers, unless its chat template is told not to."""
    template_opens_thought: bool
    """Its reply begins inside a thought, and has only the closing tag."""
    follows_tags: bool
    writes_joins: bool = True
    """A tiny model can copy our tags, and yet not join two tables unaided."""
    calls_tools: bool
    continues: bool
    """It goes on from the middle of an assistant message."""
    probabilities: bool
    """Its first token is a Yes or a No when one is asked for, and comes with its probability."""
    tokens_a_second: float | None
    """A rough floor on how many it writes over all its calls; None if it counts no tokens."""

    @property
    def slow(self) -> bool:
        """As on a laptop, where calls that run together mostly wait for each other."""
        return self.tokens_a_second is not None and self.tokens_a_second < SLOW


class ModelInfo(Data):
    name: str
    revision: str | None = None
    embedded: bool = False
    dtype: Precision | None = None
    """Known only of an embedded model."""
    samples_together: int = 1
    """How many samples of a prompt we can have its server draw from one reading of it."""
    abilities: Abilities | None = None
    """None if it was not probed, as a model that brings its own style is not."""
    thinking_tokens: int = 0
    """What it may spend on reasoning before each reply. 0 if it is not to think."""
