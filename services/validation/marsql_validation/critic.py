"""MATS's validator: a critique of each aspect of a query, given what the query returned."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import get_args

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Aspect, Critique
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import CritiqueRequest, Critiques
from marsql_core.contracts.results import Result
from marsql_core.engines.port import Message, Sampling
from marsql_core.engines.reasoning import answer_of
from marsql_core.prompting.briefing import briefing
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.result_text import result_text
from marsql_core.prompting.roles import Role

ASPECTS: tuple[Aspect, ...] = get_args(Aspect)
SAMPLING = Sampling(max_tokens=384)
_VERDICT = re.compile(r"(?:verdict|conclu\w+)\W*(in|not )?correct\b(?! or)", re.IGNORECASE)


@dataclass(frozen=True)
class Opinion:
    text: str
    correct: bool | None
    usage: Tokens
    cut_off: bool = False


def read_verdict(text: str) -> bool | None:
    """Only a stated verdict counts, and the last: the reasoning may use either word."""
    verdicts = _VERDICT.findall(answer_of(text))
    return not verdicts[-1] if verdicts else None


async def by_reasoning(role: Role, messages: list[Message], affinity: str) -> Opinion:
    try:
        reply = await role.engine.complete(messages, role.sampling(SAMPLING), (), affinity)
    except ContextFull:
        return Opinion("", None, Tokens())
    cut_off = reply.finish == "length"
    verdict = None if cut_off else read_verdict(reply.text)
    return Opinion(answer_of(reply.text), verdict, reply.usage, cut_off)


async def critique(
    role: Role,
    prompts: Prompts,
    request: CritiqueRequest,
    ask: Callable[[Role, list[Message], str], Awaitable[Opinion]] = by_reasoning,
    show: Callable[[Result], str] = result_text,
) -> Critiques:
    task = request.task
    shown = briefing(task, request.grounded_schema, request.values, prompts.style.schema_text)
    shown |= {"sql": request.sql, "result": show(request.result)}
    asked = [prompts.opening(**shown, aspect=aspect) for aspect in ASPECTS]
    opinions = await all_of(ask(role, messages, task.affinity) for messages in asked)
    cut_off = any(each.cut_off for each in opinions)
    return Critiques(
        critiques=[
            Critique(aspect=aspect, text=each.text, correct=each.correct)
            for aspect, each in zip(ASPECTS, opinions, strict=True)
        ],
        warnings=[await role.out_of_tokens("critic")] if cut_off else [],
        usage=Tokens.total(each.usage for each in opinions),
    )
