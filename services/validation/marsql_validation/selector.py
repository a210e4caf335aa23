"""MATS's selector: which of a few rival queries is right."""

import re

from marsql_core.briefing import knowledge
from marsql_core.engines.port import Message, Sampling
from marsql_core.errors import ContextFull
from marsql_core.ports import Match, Pick
from marsql_core.prompts import Prompts
from marsql_core.result_text import result_text
from marsql_core.roles import Role

SAMPLING = Sampling(max_tokens=512)
_ALONE = re.compile(r"\**(?:query)?[ #]*(\d+)[.*]*", re.IGNORECASE)
_SAID_RIGHT = re.compile(r"query #?(\d+)\** is (?:the )?(?:right|correct)", re.IGNORECASE)


def read_index(text: str, rivals: int) -> int | None:
    """From 0. A number counts only if it is the whole answer, or is said to be the right one."""
    text = text.rpartition("</think>")[2]
    _, tagged, answer = text.rpartition("<answer>")
    alone = _ALONE.fullmatch(answer.partition("</answer>")[0].strip())
    named = {alone[1]} if alone else set() if tagged else set(_SAID_RIGHT.findall(text))
    return next((index for index in range(rivals) if named == {str(index + 1)}), None)


async def pick(role: Role, prompts: Prompts, match: Match) -> Pick:
    task = match.task
    messages = prompts.opening(
        question=task.question,
        evidence=knowledge(task),
        today=task.today,
        rivals=[
            {"sql": rival.sql, "result": result_text(rival.result, prompts.style.guided)}
            for rival in match.rivals
        ],
    )
    try:
        if prompts.style.guided:
            return await _by_probability(role, messages, match)
        reply = await role.engine.complete(messages, role.sampling(SAMPLING), (), task.affinity)
    except ContextFull:
        return Pick(index=None)
    index = read_index(reply.text, len(match.rivals)) if reply.finish == "stop" else None
    return Pick(index=index, usage=reply.usage)


async def _by_probability(role: Role, messages: list[Message], match: Match) -> Pick:
    numbers = [str(number) for number in range(1, len(match.rivals) + 1)]
    opened = [*messages, Message("assistant", "The right query is #")]
    reply = await role.engine.next_words(opened, numbers, match.task.affinity)
    odds = [(reply.probabilities or {}).get(number, 0) for number in numbers]
    return Pick(index=odds.index(max(odds)) if any(odds) else None, usage=reply.usage)
