"""An engine that knows what its model can do, and keeps its reasoning from harming a call."""

import asyncio
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.models import Abilities, ModelInfo
from marsql_core.engines.ability_cache import AbilityCache
from marsql_core.engines.kinds import ENGINES
from marsql_core.engines.port import (
    Completion,
    Engine,
    Message,
    NextWords,
    Sampling,
    first_stop,
    prefill,
)
from marsql_core.engines.probe import probe
from marsql_core.engines.reasoning import answer_of, split_reasoning
from marsql_core.prompting.styles import CHECKPOINT_STYLE, own_style
from marsql_core.settings.sections import EngineSettings

THINKING_TOKENS, THINKING_TOKENS_WHEN_SLOW = 4_096, 512
NOTES_CHARACTERS = 1_200
OUT_OF_THOUGHT = "{asked}\n\nYour notes so far ended with:\n{notes}\n\nNow give your reply."

log = logging.getLogger(__name__)


class AdaptedEngine:
    """Probes its model before the first call. One with a style of its own is left as trained."""

    def __init__(self, engine: Engine, settings: EngineSettings, cache: AbilityCache) -> None:
        self.engine = engine
        self._settings = settings
        self._cache = cache
        self._found: dict[ModelInfo, asyncio.Task[ModelInfo]] = {}
        self._ahead: list[asyncio.Task[None]] = []

    async def info(self) -> ModelInfo:
        with ENGINES.blaming(self._settings.engine_kind):  # the probe makes every kind of call
            model = await self.engine.info()
            found = self._found.get(model)
            if found is None or (found.done() and (found.cancelled() or found.exception())):
                found = self._found[model] = asyncio.create_task(self._describe(model))
            return await asyncio.shield(found)  # other calls may be waiting for it too

    def probe_ahead(self) -> None:
        """Begin now what the first question would wait for. If it fails, that question retries."""

        async def attempt() -> None:
            with suppress(MarsqlError):
                await self.info()

        self._ahead.append(asyncio.create_task(attempt()))

    async def ready(self) -> None:
        await self.engine.ready()

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion:
        model = await self.info()
        if (abilities := model.abilities) is None:
            return await self._complete(messages, sampling, stop, affinity)
        messages = _for_template(messages, abilities, bool(model.thinking_tokens))
        plain = replace(sampling, thinking=self._switch(abilities, False))
        # A server would stop at a draft inside a thought, so it is given stop strings only where
        # there can be none: in a message that we began, or from a model seen to answer plainly.
        if prefill(messages) or (abilities.follows_tags and not model.thinking_tokens):
            return await self._complete(messages, plain, stop, affinity)

        may_be_cut_short = bool(model.thinking_tokens) and abilities.thinks != "always"
        most = model.thinking_tokens + (0 if may_be_cut_short else sampling.max_tokens)
        thinking = self._switch(abilities, bool(model.thinking_tokens))
        reply = await self._complete(
            messages, replace(sampling, max_tokens=most, thinking=thinking), (), affinity
        )
        reply = _stopped(_opened(reply, abilities, bool(model.thinking_tokens)), stop)
        reasoning = split_reasoning(reply.text)
        if not (may_be_cut_short and (reasoning.unclosed or reply.finish == "length")):
            return reply
        rest = await self._complete(_with_notes(messages, reasoning.thought), plain, stop, affinity)
        thought = re.sub("(?i)</think>", "", reasoning.thought)
        usage = Tokens.total([reply.usage, rest.usage])
        return replace(rest, text=f"<think>{thought}</think>{rest.text}", usage=usage)

    async def next_words(
        self,
        messages: Sequence[Message],
        words: Sequence[str],
        affinity: str = "",
        thinking: bool | None = None,
    ) -> NextWords:
        if (abilities := (await self.info()).abilities) is None:
            return await self._next_words(messages, words, affinity, thinking)
        if abilities.thinks == "always" and not prefill(messages):
            # Its first token opens a thought, so it is left to think, and its word is certain.
            reply = await self.complete(messages, Sampling(max_tokens=16), (), affinity)
            said = re.findall(r"\w+", answer_of(reply.text).casefold())[:1]
            return NextWords(
                {word: float(said == [word.casefold()]) for word in words}, reply.usage
            )
        return await self._next_words(
            _for_template(messages, abilities), words, affinity, self._switch(abilities, False)
        )

    async def aclose(self) -> None:
        tasks = [*self._ahead, *self._found.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self.engine.aclose()

    async def _complete(self, *arguments: Any) -> Completion:
        with ENGINES.blaming(self._settings.engine_kind):
            return await self.engine.complete(*arguments)

    async def _next_words(self, *arguments: Any) -> NextWords:
        with ENGINES.blaming(self._settings.engine_kind):
            return await self.engine.next_words(*arguments)

    async def _describe(self, model: ModelInfo) -> ModelInfo:
        if _is_left_as_trained(model, self._settings):
            return model
        if (abilities := self._cache.get(model)) is None:
            abilities = await probe(self.engine)
            self._cache.put(model, abilities)
        log.info("probed %s", model.name, extra={"fields": abilities.model_dump()})
        return adapted_to(model, abilities, self._settings)

    def _switch(self, abilities: Abilities, on: bool) -> bool | None:
        """A template that is not known to have the switch is sent it only if the user says so."""
        return on if abilities.thinks == "optional" or self._settings.thinking is not None else None


def adapted_to(model: ModelInfo, abilities: Abilities, settings: EngineSettings) -> ModelInfo:
    """Thinking is off where it can be, since it multiplies the cost of every trajectory."""
    if _is_left_as_trained(model, settings):
        return model
    thinks = abilities.thinks == "always" or settings.thinking
    default = THINKING_TOKENS
    if abilities.slow and abilities.thinks != "always":
        default = THINKING_TOKENS_WHEN_SLOW
    budget = (settings.thinking_tokens or default) if thinks else 0
    return model.replace(abilities=abilities, thinking_tokens=budget)


def _is_left_as_trained(model: ModelInfo, settings: EngineSettings) -> bool:
    is_checkpoint = own_style(model.name) or Path(settings.style or "").name == CHECKPOINT_STYLE
    return bool(is_checkpoint) and settings.thinking is None


def _for_template(
    messages: Sequence[Message], abilities: Abilities, thinking: bool = False
) -> list[Message]:
    """A thinking model's template owns the tags of a thought.

    It expects none in earlier replies. SmolLM3's also reads `/think` in a system message as its
    switch, and deletes it, so such a message goes at the head of the user's. So does any while
    thinking is switched on: it would replace the template's own, without which the model skips
    its thought.
    """
    if abilities.thinks == "never":
        return list(messages)
    *earlier, last = messages
    kept = [
        replace(m, content=answer_of(m.content) or "...") if m.role == "assistant" else m
        for m in earlier
    ] + [last]
    switched_on = thinking and abilities.thinks == "optional"
    if kept[0].role == "system" and (switched_on or re.search("/(no_)?think", kept[0].content)):
        return [Message("user", f"{kept[0].content}\n\n{kept[1].content}"), *kept[2:]]
    return kept


def _opened(reply: Completion, abilities: Abilities, thinking: bool) -> Completion:
    """A reply that ends inside a thought that its template opened has no tag to show it.

    A model that ran out of tokens, and that the probe could make nothing of, may be such a one.
    """
    known = thinking and abilities.template_opens_thought and not reply.tool_call
    suspected = reply.finish == "length" and not abilities.follows_tags
    if (known or suspected) and not split_reasoning(reply.text).thoughts:
        return replace(reply, text=f"<think>{reply.text}")
    return reply


def _stopped(reply: Completion, stops: Sequence[str]) -> Completion:
    answer = split_reasoning(reply.text).answer
    if stop := first_stop(answer, stops):
        return replace(reply, text=reply.text[: answer.index(stop)], finish="stop", stop=stop)
    return reply


def _with_notes(messages: Sequence[Message], thought: str) -> list[Message]:
    """Servers and templates differ on continuing a thought, but all of them can read one."""
    *earlier, last = messages
    notes = thought[-NOTES_CHARACTERS:]
    return [*earlier, replace(last, content=OUT_OF_THOUGHT.format(asked=last.content, notes=notes))]
