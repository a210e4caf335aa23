"""MATS's validator: a critique of each aspect of a query, given what the query returned."""

import re
from typing import get_args

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Aspect, Critique
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.ports import CritiqueRequest, Critiques
from marsql_core.engines.port import Message, Sampling
from marsql_core.engines.reasoning import answer_of
from marsql_core.engines.verdicts import yes_or_no
from marsql_core.prompting.briefing import briefing
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.result_text import result_text
from marsql_core.prompting.roles import Role

ASPECTS: tuple[Aspect, ...] = get_args(Aspect)
SAMPLING = Sampling(max_tokens=384)
GUIDED_REASON = Sampling(max_tokens=20)
_VERDICT = re.compile(r"(?:verdict|conclu\w+)\W*(in|not )?correct\b(?! or)", re.IGNORECASE)


def read_verdict(text: str) -> bool | None:
    """Only a stated verdict counts, and the last: the reasoning may use either word."""
    verdicts = _VERDICT.findall(answer_of(text))
    return not verdicts[-1] if verdicts else None


async def critique(role: Role, prompts: Prompts, request: CritiqueRequest) -> Critiques:
    task, engine = request.task, role.engine
    shown = briefing(task, request.grounded_schema, request.values, prompts.style.schema_text)
    shown |= {"sql": request.sql, "result": result_text(request.result, prompts.style.guided)}
    spent: list[Tokens] = []
    warnings: list[Notice] = []

    async def write(messages: list[Message], sampling: Sampling, *stops: str) -> tuple[str, bool]:
        reply = await engine.complete(messages, sampling, stops, task.affinity)
        spent.append(reply.usage)
        return reply.text, reply.finish == "stop"

    async def by_reasoning(messages: list[Message]) -> tuple[str, bool | None]:
        text, whole = await write(messages, role.sampling(SAMPLING))
        if not whole:
            warnings[:] = [await role.out_of_tokens("critic")]
        return answer_of(text), read_verdict(text) if whole else None

    async def by_probability(messages: list[Message]) -> tuple[str, bool | None]:
        verdict = await yes_or_no(engine, messages, task.affinity)
        spent.append(verdict.usage)
        if verdict.yes is None or verdict.yes >= 0.5:
            return "", None if verdict.yes is None else True
        reason, _ = await write([*messages, Message("assistant", "No,")], GUIDED_REASON, "\n")
        return f"No,{reason}", False

    async def judge(aspect: Aspect) -> Critique:
        messages = prompts.opening(**shown, aspect=aspect)
        try:
            text, correct = await (by_probability if prompts.style.guided else by_reasoning)(
                messages
            )
        except ContextFull:
            text, correct = "", None
        return Critique(aspect=aspect, text=text, correct=correct)

    critiques = await all_of(map(judge, ASPECTS))
    return Critiques(critiques=critiques, warnings=warnings, usage=Tokens.total(spent))
