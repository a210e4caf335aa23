"""What a caller wants from the logits: a continuation, or the chances of some words."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Generic, TypeVar

from marsql_core.contracts.data import Tokens
from marsql_core.engines.embedded.prefixes import Node
from marsql_core.engines.embedded.sampler import Logits, Sampler, softmax
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Completion, NextWords, Sampling, first_stop

T = TypeVar("T")


class Call(ABC, Generic[T]):
    def __init__(self, prompt: list[int]) -> None:
        self.tokens = prompt
        self.path: list[Node] = []
        self.future: Future[T] = Future()

    @abstractmethod
    def read(self, logits: Logits) -> T | None:
        """Given the logits that follow `tokens`, either reply or append one token."""

    def end(self, outcome: T | Exception) -> None:
        with suppress(InvalidStateError):  # The caller may cancel at any moment.
            if isinstance(outcome, Exception):
                self.future.set_exception(outcome)
            else:
                self.future.set_result(outcome)


class CompleteCall(Call[Completion]):
    def __init__(
        self,
        prompt: list[int],
        sampling: Sampling,
        stops: Sequence[str],
        end_tokens: set[int],
        tokenizer: Tokenizer,
    ) -> None:
        super().__init__(prompt)
        self._start = len(prompt)
        self._sampler = Sampler(sampling)
        self._max_tokens = sampling.max_tokens
        self._stops = [stop for stop in stops if stop]
        self._end_tokens = end_tokens
        self._tokenizer = tokenizer

    def read(self, logits: Logits) -> Completion | None:
        self.tokens.append(self._sampler.choose(logits))
        new = self.tokens[self._start :]
        usage = Tokens(prompt_tokens=self._start, completion_tokens=len(new))
        if new[-1] in self._end_tokens:
            return Completion(self._tokenizer.text(new[:-1]), "stop", None, usage)
        text = self._tokenizer.text(new)
        if stop := first_stop(text, self._stops):
            return Completion(text.partition(stop)[0], "stop", stop, usage)
        return Completion(text, "length", None, usage) if len(new) >= self._max_tokens else None


class NextWordsCall(Call[NextWords]):
    def __init__(self, prompt: list[int], words: Sequence[str], tokenizer: Tokenizer) -> None:
        super().__init__(prompt)
        self._words = tuple(words)
        self._tokenizer = tokenizer

    def read(self, logits: Logits) -> NextWords:
        chances = softmax(logits)
        spellings = self._tokenizer.spellings(self._words)
        words = {word: float(chances[tokens].sum()) for word, tokens in spellings.items()}
        chances[[token for tokens in spellings.values() for token in tokens]] = 0
        return NextWords(words, Tokens(prompt_tokens=len(self.tokens)), float(chances.max()))
