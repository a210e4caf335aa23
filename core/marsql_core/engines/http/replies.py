"""A chat completion as servers write it, read into the port's terms."""

import math
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from marsql_core.data import Data, Tokens
from marsql_core.engines.port import Completion, NextWords, spells


class _Alternative(Data):
    token: str
    logprob: float | None = None
    """JSON has no minus infinity, so llama.cpp writes null."""


class _Position(Data):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(Data):
    content: list[_Position] | None = None


class _Message(Data):
    content: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Choice(Data):
    message: _Message
    finish_reason: str | None = None
    stop_reason: str | int | None = None
    """vLLM's: the stop string, or the id of a stop token."""
    logprobs: _Logprobs | None = None


class _Usage(Data):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Reply(Data):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None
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
        return Tokens(**self.usage.model_dump(exclude_none=True)) if self.usage else Tokens()

    def completion(self, prefill: str, stop: Sequence[str]) -> Completion:
        choice = self.choices[0]
        message = choice.message
        content = message.content or ""
        thought = message.reasoning_content or message.reasoning or ""
        if self.from_llama_cpp:
            content = content.removeprefix(prefill)

        # A hosted model's reasoning runs through stop strings, and its answer must survive that.
        if content:
            content, met = _cut(content, stop)
        else:
            thought, met = _cut(thought, stop)
        text = content
        if thought:
            thinking = prefill.rfind("<think>") > prefill.rfind("</think>")
            opening = "" if thinking else "<think>"
            text = opening + thought + (f"</think>{content}" if message.content else "")

        if met is None and choice.finish_reason == "length":
            return Completion(text, "length", None, self.tokens)
        if met is None and choice.stop_reason in stop:
            met = str(choice.stop_reason)
        return Completion(text, "stop", met, self.tokens)

    def next_words(self, words: Sequence[str]) -> NextWords:
        logprobs = self.choices[0].logprobs
        alternatives = logprobs.content[0].top_logprobs if logprobs and logprobs.content else None
        if not alternatives:
            return NextWords(None, self.tokens)
        probabilities = dict.fromkeys(words, 0.0)
        for alternative in alternatives:
            word = spells(alternative.token, words)
            if word is not None and alternative.logprob is not None:
                probabilities[word] += math.exp(min(0.0, alternative.logprob))
        return NextWords(probabilities, self.tokens)


def _cut(text: str, stop: Sequence[str]) -> tuple[str, str | None]:
    """The text before its first stop string, for servers that include or ignore them."""
    first = min((string for string in stop if string in text), key=text.index, default=None)
    return (text.partition(first)[0], first) if first else (text, None)
