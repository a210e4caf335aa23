"""Judging by a model too small to reason: its probabilities decide, and it is shown few rows."""

from functools import partial

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import PickRequest
from marsql_core.engines.port import Message, Sampling
from marsql_core.engines.verdicts import yes_or_no
from marsql_core.prompting.result_text import result_text
from marsql_core.prompting.roles import Role
from marsql_validation import critic, selector

REASON_SAMPLING = Sampling(max_tokens=20)
brief_text = partial(result_text, brief=True)


async def opinion(role: Role, messages: list[Message], affinity: str) -> critic.Opinion:
    """Only after a No does the model write, a few words of why."""
    verdict = await yes_or_no(role.engine, messages, affinity)
    if verdict.yes is None or verdict.yes >= 0.5:
        return critic.Opinion("", None if verdict.yes is None else True, verdict.usage)
    opened = [*messages, Message("assistant", "No,")]
    try:
        reason = await role.engine.complete(opened, REASON_SAMPLING, ("\n",), affinity)
    except ContextFull:
        return critic.Opinion("", None, verdict.usage)
    return critic.Opinion(f"No,{reason.text}", False, Tokens.total([verdict.usage, reason.usage]))


async def shares(role: Role, messages: list[Message], request: PickRequest) -> selector.Ballot:
    numbers = [str(number) for number in range(1, len(request.rivals) + 1)]
    opened = [*messages, Message("assistant", "The right query is #")]
    reply = await role.engine.next_words(opened, numbers, request.task.affinity)
    odds = [(reply.probabilities or {}).get(number, 0) for number in numbers]
    return selector.Ballot([each / (sum(odds) or 1) for each in odds], reply.usage)


critique = partial(critic.critique, ask=opinion, show=brief_text)
pick = partial(selector.pick, ask=shares, show=brief_text)
