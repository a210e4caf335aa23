"""Asking a model a yes-or-no question by its probabilities, not by sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

from marsql_core.data import Tokens
from marsql_core.engines.port import Engine, Message


@dataclass(frozen=True)
class Verdict:
    yes: float | None
    """P(Yes) normalised against No; None if the engine gives the probability of neither."""
    usage: Tokens


async def yes_or_no(engine: Engine, messages: Sequence[Message], affinity: str) -> Verdict:
    reply = await engine.next_words(messages, ("Yes", "No"), affinity)
    if not reply.probabilities or not (total := sum(reply.probabilities.values())):
        return Verdict(None, reply.usage)
    # Rounded, so that the last bits of batched arithmetic break no tie.
    return Verdict(round(reply.probabilities.get("Yes", 0) / total, 4), reply.usage)
