"""What a caller wants from the logits: a continuation, or the chances of some words."""

from collections.abc import Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Generic, TypeVar

from torch import Tensor

from marsql_core.contracts.data import Tokens
from marsql_core.engines.embedded.prefixes import Node
from marsql_core.engines.embedded.sampler import Sampler
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Completion, NextWords, Sampling, first_stop

T = TypeVar("T")


class Call(Generic[T]):
    def __init__(self, prompt: list[int]) -> None:
        self.tokens = prompt
        self.path: list[Node] = []
        self.future: Future[T] = Future()
        self.computed = 0
        """Of its tokens, those that the model ran for this call, and did not find in its cache."""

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
        self._start, self._cached = len(prompt), 0
        self.sampler = Sampler(sampling)
        self._max_tokens = sampling.max_tokens
        self._stops = [stop for stop in stops if stop]
        self._end_tokens = end_tokens
        self._tokenizer = tokenizer

    def read(self, token: int) -> Completion | None:
        """Append the chosen token, and reply if it is the last."""
        self.tokens.append(token)
        new = self.tokens[self._start :]
        if len(new) == 1:
            self._cached = max(self._start - self.computed, 0)
        usage = Tokens(
            prompt_tokens=self._start, cached_tokens=self._cached, completion_tokens=len(new)
        )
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

    def read(self, logits: Tensor) -> NextWords:
        chances = logits.cpu().double().softmax(0).numpy()
        spellings = self._tokenizer.spellings(self._words)
        words = {word: float(chances[tokens].sum()) for word, tokens in spellings.items()}
        chances[[token for tokens in spellings.values() for token in tokens]] = 0
        read = len(self.tokens)
        usage = Tokens(prompt_tokens=read, cached_tokens=max(read - self.computed, 0))
        return NextWords(words, usage, float(chances.max()))
