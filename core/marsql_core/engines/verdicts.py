"""Asking a model a yes-or-no question by its probabilities, not by sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.engines.port import Engine, Message, NextWords

YES_NO = ("Yes", "No")


@dataclass(frozen=True)
class Verdict:
    yes: float | None
    """P(Yes) normalised against No; None if the engine gives neither, or the prompt is too long."""
    usage: Tokens


def is_decisive(reply: NextWords) -> bool:
    """Where some other token is likelier, the words' small probabilities say nothing."""
    return sum((reply.probabilities or {}).values()) > reply.other


async def yes_or_no(
    engine: Engine, messages: Sequence[Message], affinity: str, strict: bool = False
) -> Verdict:
    """`strict` gives no verdict where the model would sooner begin with something else."""
    try:
        reply = await engine.next_words(messages, YES_NO, affinity)
    except ContextFull:
        return Verdict(None, Tokens())
    odds = {} if strict and not is_decisive(reply) else reply.probabilities or {}
    yes, no = odds.get("Yes", 0.0), odds.get("No", 0.0)
    if not (yes and no):
        return Verdict(yes / (yes + no) if yes or no else None, reply.usage)
    # Rounded so that the last bits of batched arithmetic break no tie, and as odds so that a
    # confident verifier still tells 0.9999 from 0.999999.
    return Verdict(1 / (1 + float(f"{no / yes:.3g}")), reply.usage)
