"""How a guided query begins, and where it ends."""

from marsql_core.engines.port import Message
from marsql_generation.policy import Policy

READS = ("SELECT", "WITH")
WRITES = ("DELETE", "UPDATE", "INSERT", "DROP", "ALTER")
STOPS = ("</", ";\n", "\n\n", "```")
"""The model does not know the closing tags, so its query ends wherever it turns to prose."""
MOST_TOKENS = 192
"""The query comes with no reasoning; a small model that runs on is looping."""


async def first_word(policy: Policy, messages: list[Message], may_decline: bool) -> str | None:
    """None if the model would sooner write to the database than read.

    Made to begin with SELECT, it would answer an order to delete with some list of rows.
    """
    odds = await policy.odds(messages, (*READS, *WRITES))
    would_write = sum(odds[word] for word in WRITES) > sum(odds[word] for word in READS)
    if would_write and may_decline and policy.rollout.may_decline:
        return None
    return policy.draw(odds, READS)
