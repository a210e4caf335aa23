"""A chat completion as servers write it, read into the port's terms."""

import json
import math
import re
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Self

from pydantic import Field

from marsql_core.contracts.data import Data, Tokens
from marsql_core.engines.port import Completion, NextWords, ToolCall, first_stop, spells

UNSEEN_THOUGHT = "…"
"""Stands for reasoning that a server counts and does not show."""


class _Alternative(Data):
    token: str
    logprob: float | None = None
    """JSON has no minus infinity, so llama.cpp writes null."""


class _Position(Data):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(Data):
    content: list[_Position] | None = None


class _Part(Data):
    type: str = "text"
    text: str | None = None
    thinking: "str | list[_Part] | None" = None

    @property
    def is_thought(self) -> bool:
        return "think" in self.type or "reason" in self.type

    @property
    def words(self) -> str:
        inner = self.thinking or self.text or ""
        return inner if isinstance(inner, str) else "".join(part.words for part in inner)


class _Function(Data):
    name: str
    arguments: str | dict[str, Any] = ""


class _ChoiceToolCall(Data):
    id: str | None = None
    function: _Function

    def read(self) -> ToolCall:
        arguments = self.function.arguments
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        return ToolCall(self.id or "call00001", self.function.name, text)


class _ChoiceMessage(Data):
    content: str | list[_Part] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[_ChoiceToolCall] | None = None

    def thought_and_answer(self) -> tuple[str, str]:
        content = self.content or ""
        parts = [_Part(text=content)] if isinstance(content, str) else content
        thought = "".join(part.words for part in parts if part.is_thought)
        answer = "".join(part.words for part in parts if not part.is_thought)
        return self.reasoning_content or self.reasoning or thought, answer


class _Choice(Data):
    message: _ChoiceMessage
    finish_reason: str | None = None
    stop_reason: str | int | None = None
    """vLLM's: the stop string, or the id of a stop token."""
    logprobs: _Logprobs | None = None


class _CompletionDetails(Data):
    reasoning_tokens: int | None = None


class _PromptDetails(Data):
    cached_tokens: int | None = None


class _TokenCounts(Data):
    prompt_tokens: int | None = None
    prompt_tokens_details: _PromptDetails | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _CompletionDetails | None = None


class ChatCompletion(Data):
    choices: list[_Choice] = Field(min_length=1)
    usage: _TokenCounts | None = None
    system_fingerprint: str | None = None
    timings: Any = None

    @property
    def from_llama_cpp(self) -> bool:
        return self.timings is not None

    @property
    def from_ollama(self) -> bool:
        return self.system_fingerprint == "fp_ollama"

    @property
    def tokens(self) -> Tokens:
        usage = self.usage or _TokenCounts()
        read, details = max(0, usage.prompt_tokens or 0), usage.prompt_tokens_details
        return Tokens(
            prompt_tokens=read,
            cached_tokens=min(max(0, (details and details.cached_tokens) or 0), read),
            completion_tokens=max(0, usage.completion_tokens or 0),
        )

    def reused(self) -> Self:
        """For a call that was given another's reply, and so cost nothing."""
        return self._costing(self.tokens.prompt_tokens, 0)

    def sample(self, index: int) -> Self:
        """One of several. The server counts their tokens together, so they are shared by length."""
        texts = (str(choice.message.model_dump(exclude_none=True)) for choice in self.choices)
        ends, total = [0, *accumulate(map(len, texts))], self.tokens
        if (
            isinstance(self.timings, dict)
            and self.timings.get("predicted_n") == total.completion_tokens
        ):
            whole = ends[1]  # an older llama.cpp counts only the first
        else:
            whole = ends[-1]
        start, end = (total.completion_tokens * at // whole for at in ends[index : index + 2])
        cached = total.prompt_tokens if index else total.cached_tokens
        return self._costing(cached, end - start).replace(choices=[self.choices[index]])

    def _costing(self, cached: int, written: int) -> Self:
        details = _PromptDetails(cached_tokens=cached)
        usage = self.usage or _TokenCounts()
        return self.replace(
            usage=usage.replace(prompt_tokens_details=details, completion_tokens=written)
        )

    def completion(self, prefill: str, stop: Sequence[str]) -> Completion:
        """Reasoning that the server split off is put back inside `<think>`."""
        choice = self.choices[0]
        call = next((call.read() for call in choice.message.tool_calls or ()), None)
        thought, content = choice.message.thought_and_answer()
        answered = bool(content or call)
        if self.from_llama_cpp:
            content, thought = _without_echo(prefill, content, thought)
        details = self.usage and self.usage.completion_tokens_details
        if not thought and details and (details.reasoning_tokens or 0) > 0:
            thought = UNSEEN_THOUGHT

        # A hosted model's reasoning runs through stop strings, and its answer must survive that.
        if answered:
            content, met = _cut(content, stop)
        else:
            thought, met = _cut(thought, stop)
        text = content
        if thought:
            thinking = prefill.rfind("<think>") > prefill.rfind("</think>")
            text = "" if thinking else "<think>"
            text += re.sub("(?i)</think>", "", thought) + (f"</think>{content}" if answered else "")

        if met is None and choice.finish_reason == "length":
            return Completion(text, "length", None, self.tokens)
        if met is None and choice.stop_reason in stop:
            met = str(choice.stop_reason)
        return Completion(text, "stop", met, self.tokens, call)

    def next_words(self, words: Sequence[str]) -> NextWords:
        logprobs = self.choices[0].logprobs
        alternatives = logprobs.content[0].top_logprobs if logprobs and logprobs.content else None
        if not alternatives:
            return NextWords(None, self.tokens)
        probabilities, other = dict.fromkeys(words, 0.0), 0.0
        for alternative in alternatives:
            if alternative.logprob is not None and not math.isnan(alternative.logprob):
                chance = math.exp(min(0.0, alternative.logprob))
                if (word := spells(alternative.token, words)) is None:
                    other = max(other, chance)
                else:
                    probabilities[word] += chance
        return NextWords(probabilities, self.tokens, other)


def _without_echo(prefill: str, content: str, thought: str) -> tuple[str, str]:
    """llama.cpp repeats a continued message, and may split its thought off too."""
    if content.startswith(prefill) or not prefill.startswith("<think>"):
        return content.removeprefix(prefill), thought
    begun, _, answer = prefill.removeprefix("<think>").partition("</think>")
    return content.removeprefix(answer.lstrip()), thought.removeprefix(begun.strip())


def _cut(text: str, stop: Sequence[str]) -> tuple[str, str | None]:
    """The text before its first stop string, for servers that include or ignore them."""
    first = first_stop(text, stop)
    return (text.partition(first)[0], first) if first else (text, None)
