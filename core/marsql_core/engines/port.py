"""What the agents need from a language model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.models import ModelInfo


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON schema."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_call: ToolCall | None = None
    """The call that an assistant's message makes, or that a tool's answers."""


@dataclass(frozen=True, slots=True)
class Sampling:
    max_tokens: int = 1024
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    """0 keeps every token."""
    seed: int | None = None
    thinking: bool | None = None
    """The chat template's switch. None leaves it as it is."""
    tools: tuple[Tool, ...] = ()
    """What the model may call."""


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """The new text alone, without the stop string and without special tokens."""
    finish: Literal["stop", "length"]
    """`stop`: a stop string or the end of the message. `length`: `max_tokens` ran out."""
    stop: str | None
    """The stop string that was met; None if there was none, or the server does not say."""
    usage: Tokens
    tool_call: ToolCall | None = None
    """The first, if it made several."""


@dataclass(frozen=True, slots=True)
class NextWords:
    probabilities: dict[str, float] | None
    """For each word asked about, not normalised; None if the server gives no logprobs."""
    usage: Tokens
    other: float = 0.0
    """The probability of the likeliest token that spells none of the words."""


class Engine(Protocol):
    """A conversation that ends in an assistant message is continued from where that stops.

    Every call may raise `EngineUnavailable`, and raises `ContextFull` rather than cut a prompt or
    run past the end of the context. Cancelling a call stops its generation. A subclass must have
    `info` and `complete`; without `next_words` it gives no probabilities.
    """

    async def info(self) -> ModelInfo:
        """Name the model, loading or looking it up the first time."""

    async def ready(self) -> None:
        """Raise `EngineUnavailable` unless a call could be served now."""

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion: ...

    async def next_words(
        self,
        messages: Sequence[Message],
        words: Sequence[str],
        affinity: str = "",
        thinking: bool | None = None,
    ) -> NextWords:
        """How likely each word is to come next, summed over the tokens that `spells` it."""
        return NextWords(None, Tokens())

    async def aclose(self) -> None: ...


def spells(token: str, words: Sequence[str]) -> str | None:
    """The one word that a token is, or begins, whatever its letter case and the space around it."""
    text = token.strip().casefold()
    matches = [word for word in words if word.casefold().startswith(text)]
    if len(matches) == 1 and len(text) >= min(2, len(matches[0])):
        return matches[0]
    return None


def prefill(messages: Sequence[Message]) -> str:
    """The start of the reply, where the conversation ends in one."""
    return messages[-1].content if messages and messages[-1].role == "assistant" else ""


def first_stop(text: str, stops: Sequence[str]) -> str | None:
    return min((stop for stop in stops if stop in text), key=text.index, default=None)
