"""What the agents need from a language model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from marsql_core.data import Data, Tokens


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Sampling:
    max_tokens: int = 1024
    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int = 0
    """0 keeps every token."""
    seed: int | None = None


@dataclass(frozen=True, slots=True)
class Completion:
    text: str
    """The new text alone, without the stop string and without special tokens."""
    finish: Literal["stop", "length"]
    """`stop`: a stop string or the end of the message. `length`: `max_tokens` ran out."""
    stop: str | None
    """The stop string that was met; None if there was none, or the server does not say."""
    usage: Tokens


@dataclass(frozen=True, slots=True)
class NextWords:
    probabilities: dict[str, float] | None
    """For each word asked about, not normalised; None if the server gives no logprobs."""
    usage: Tokens


class ModelInfo(Data):
    name: str
    revision: str | None = None
    embedded: bool = False


class Engine(Protocol):
    """A conversation that ends in an assistant message is continued from where that stops.

    Every call may raise `EngineUnavailable`, and raises `ContextFull` rather than cut a prompt or
    run past the end of the context. Cancelling a call stops its generation.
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
        self, messages: Sequence[Message], words: Sequence[str], affinity: str = ""
    ) -> NextWords:
        """How likely each word is to come next, summed over the tokens that `spells` it."""

    async def aclose(self) -> None: ...


def spells(token: str, words: Sequence[str]) -> str | None:
    """The one word that a token is, or begins, whatever its letter case and the space around it."""
    text = token.strip().casefold()
    matches = [word for word in words if word.casefold().startswith(text)]
    if len(matches) == 1 and len(text) >= min(2, len(matches[0])):
        return matches[0]
    return None


def first_stop(text: str, stops: Sequence[str]) -> str | None:
    return min((stop for stop in stops if stop in text), key=text.index, default=None)
