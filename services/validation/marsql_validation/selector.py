"""MATS's selector: which of a few rival queries is right."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from marsql_core.concurrency import all_of
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import Pick, PickRequest
from marsql_core.contracts.results import Result
from marsql_core.engines.port import Message, Sampling
from marsql_core.engines.reasoning import answer_of
from marsql_core.prompting.briefing import knowledge
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.result_text import result_text
from marsql_core.prompting.roles import Role
from marsql_core.prompting.schema_text import schema_text

SAMPLING = Sampling(max_tokens=512)
_ALONE = re.compile(r"\**(?:query)?[ #]*(\d+)[.*]*", re.IGNORECASE)
_SAID_RIGHT = re.compile(r"query #?(\d+)\** is (?:the )?(?:right|correct)", re.IGNORECASE)


def read_index(text: str, rivals: int) -> int | None:
    """From 0. A number counts only if it is the whole answer, or is said to be the right one."""
    text = answer_of(text)
    _, tagged, answer = text.rpartition("<answer>")
    alone = _ALONE.fullmatch(answer.partition("</answer>")[0].strip())
    named = {alone[1]} if alone else set() if tagged else set(_SAID_RIGHT.findall(text))
    return next((index for index in range(rivals) if named == {str(index + 1)}), None)


@dataclass(frozen=True)
class Ballot:
    shares: list[float]
    """For each rival as they were listed. They sum to 1, or to 0 if the reply named none."""
    usage: Tokens
    cut_off: bool = False


Ask = Callable[[Role, list[Message], PickRequest], Awaitable[Ballot]]


async def by_reasoning(role: Role, messages: list[Message], request: PickRequest) -> Ballot:
    reply = await role.engine.complete(messages, role.sampling(SAMPLING), (), request.task.affinity)
    cut_off, count = reply.finish == "length", len(request.rivals)
    index = None if cut_off else read_index(reply.text, count)
    return Ballot([float(place == index) for place in range(count)], reply.usage, cut_off)


async def pick(
    role: Role,
    prompts: Prompts,
    request: PickRequest,
    ask: Ask = by_reasoning,
    show: Callable[[Result], str] = result_text,
) -> Pick:
    """A model favours a place in the list, so each rival takes each place once.

    Where that is all it goes by, the rivals tie, and the first wins, which has the most votes.
    """
    rivals, count = request.rivals, len(request.rivals)
    orders = [request.replace(rivals=rivals[shift:] + rivals[:shift]) for shift in range(count)]
    ballots = await all_of(ballot(role, prompts, each, ask, show) for each in orders)
    totals = [
        round(sum(each.shares[(index - shift) % count] for shift, each in enumerate(ballots)), 3)
        for index in range(count)
    ]
    cut_off = any(each.cut_off for each in ballots)
    return Pick(
        index=totals.index(max(totals)) if any(totals) else None,
        warnings=[await role.out_of_tokens("selector")] if cut_off else [],
        usage=Tokens.total(each.usage for each in ballots),
    )


async def ballot(
    role: Role, prompts: Prompts, request: PickRequest, ask: Ask, show: Callable[[Result], str]
) -> Ballot:
    task, schema = request.task, request.used_schema
    messages = prompts.opening(
        schema=schema and schema_text(schema, prompts.style.schema_text),
        question=task.question,
        evidence=knowledge(task),
        today=task.today,
        rivals=[{"sql": rival.sql, "result": show(rival.result)} for rival in request.rivals],
    )
    try:
        return await ask(role, messages, request)
    except ContextFull:
        return Ballot([0 for _ in request.rivals], Tokens())
