"""Finding what a model can do, by a few short greedy calls."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from marsql_core.concurrency import all_of
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, EngineUnavailable
from marsql_core.contracts.models import SLOW, Abilities, Thinks
from marsql_core.engines.port import Completion, Engine, Message, Sampling, Tool
from marsql_core.engines.reasoning import answer_of, split_reasoning
from marsql_core.engines.verdicts import YES_NO, is_decisive
from marsql_core.engines.written_calls import written_call

SYSTEM = Message("system", "Do as you are asked, and say nothing else.")
GREETING = [SYSTEM, Message("user", "Reply with the one word: ready")]
COUNT = [SYSTEM, Message("user", "Count from 1 to 12, with spaces between the numbers.")]
COUNT_BEGUN = Message("assistant", "1 2 3 4")
YES_OR_NO = [SYSTEM, Message("user", "Is 2 an even number? Answer Yes or No.")]
TOOL_TASK = [SYSTEM, Message("user", "Use the tool to ring the bell.")]
BELL = Tool("ring_bell", "Rings the bell.", {"type": "object", "properties": {}})
TAG_TASK = [
    SYSTEM,
    Message(
        "user",
        "Tables: lamps(room_id, watts), rooms(id, floor)\n"
        "Write a SQL query for the highest watts on floor 2. "
        "Put it between <solution> and </solution>.",
    ),
]
SPEED_TASKS = [[SYSTEM, Message("user", f"Count from {n} to 99.")] for n in (20, 30, 40, 50)]
SHORT = 48
"""Tokens enough for any of the replies, and twice as many for the query."""
WITH_THOUGHT = 768

_TAGGED_QUERY = re.compile(r"<solution>.*\bselect\b.*\bwatts\b.*</solution>", re.I | re.DOTALL)
_PARTS_OF_THE_JOIN = (r"\blamps\b", r"\brooms\b", r"\broom_id\b", r"\bfloor\b", r"\b(max|desc)\b")


async def probe(engine: Engine) -> Abilities:
    prober = _Prober(engine)
    thinks, opened = await prober.settle_thinking()
    embedded = (await engine.info()).embedded
    probabilities = thinks != "always" and await prober.gives_verdicts()
    continues = embedded or await prober.continues()
    calls_tools = not embedded and await prober.calls_tools()
    # Last, and with no refusal forgiven: an outage must not be remembered as a lack.
    [tagged], speed = await prober.timed([TAG_TASK], max_tokens=2 * prober.sampling.max_tokens)
    if 0 < speed < SLOW:  # which may be the latency of a server that takes many calls at once
        speed = max(speed, (await prober.timed(SPEED_TASKS, max_tokens=24))[1])
    query = answer_of(tagged.text)
    return Abilities(
        thinks=thinks,
        template_opens_thought=opened,
        follows_tags=bool(_TAGGED_QUERY.search(query)),
        writes_joins=all(re.search(part, query, re.I) for part in _PARTS_OF_THE_JOIN),
        calls_tools=calls_tools,
        continues=continues,
        probabilities=probabilities,
        tokens_a_second=round(speed, 1) or None,
    )


@dataclass
class _Prober:
    engine: Engine
    sampling: Sampling = field(default_factory=lambda: Sampling(max_tokens=SHORT))

    async def settle_thinking(self) -> tuple[Thinks, bool]:
        """Whether it thinks, and whether its template opens the thought. Later calls follow."""
        plain = await self.ask(GREETING, max_tokens=16)
        if _is_direct(plain):
            if not await self.has_switch(plain):
                return "never", False
            self.sampling = replace(self.sampling, thinking=False)
            return "optional", split_reasoning(plain.text).unopened
        # A reply that runs on with no tag is either a thought or a small model's rambling.
        if not _has_thought(plain):
            plain = await self.ask(GREETING, max_tokens=WITH_THOUGHT)
        if plain.text.strip() and not _has_thought(plain):
            return "never", False
        opened = split_reasoning(plain.text).unopened
        if _is_direct(await self.ask(GREETING, thinking=False)):
            self.sampling = replace(self.sampling, thinking=False)
            return "optional", opened
        self.sampling = replace(self.sampling, max_tokens=WITH_THOUGHT)
        return "always", opened

    async def has_switch(self, plain: Completion) -> bool:
        """A model may skip its thought on an easy task, but the switch still changes its prompt."""
        with suppress(EngineUnavailable):
            switched = await self.ask(GREETING, max_tokens=1, thinking=False)
            return switched.usage.prompt_tokens != plain.usage.prompt_tokens
        return False

    async def gives_verdicts(self) -> bool:
        with suppress(EngineUnavailable, ContextFull):
            reply = await self.engine.next_words(YES_OR_NO, YES_NO, "", self.sampling.thinking)
            return is_decisive(reply)
        return False

    async def continues(self) -> bool:
        with suppress(EngineUnavailable):
            reply = await self.ask([*COUNT, COUNT_BEGUN], max_tokens=4)
            return reply.text.lstrip(", ").startswith("5")
        return False

    async def calls_tools(self) -> bool:
        with suppress(EngineUnavailable):
            reply = await self.ask(TOOL_TASK, tools=(BELL,))
            return bool(reply.tool_call or written_call(reply.text, [BELL]))
        return False

    async def ask(self, messages: Sequence[Message], **changes: Any) -> Completion:
        try:
            return await self.engine.complete(messages, replace(self.sampling, **changes))
        except ContextFull:
            return Completion("?", "length", None, Tokens())

    async def timed(
        self, tasks: Sequence[Sequence[Message]], **changes: Any
    ) -> tuple[list[Completion], float]:
        began = time.perf_counter()
        replies = await all_of(self.ask(task, **changes) for task in tasks)
        # The prompts do not count, since a server that was probed before has them in its cache.
        written = sum(reply.usage.completion_tokens for reply in replies)
        return replies, written / (time.perf_counter() - began)


def _has_thought(reply: Completion) -> bool:
    reasoning = split_reasoning(reply.text)
    return reasoning.unclosed or bool(reasoning.thought.strip())


def _is_direct(reply: Completion) -> bool:
    return reply.finish == "stop" and not _has_thought(reply)
