"""One episode as tokens: an engine for the agent, and a training sample afterwards."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Protocol

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, InputError
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Completion, Message, NextWords, Sampling, first_stop
from marsql_core.prompting.prompts import Prompts
from marsql_trainer.standins import StandIn


@dataclass(frozen=True)
class Sample:
    tokens: list[int]
    """Up to and with the token that ends the message or completes a stop string."""
    logprobs: list[float] | None = None


class TokenModel(Protocol):
    """The model in training: tokens in, tokens out."""

    async def sample(
        self, prompt: list[int], sampling: Sampling, stops: Sequence[str]
    ) -> Sample: ...

    async def next_tokens(self, prompt: list[int]) -> Mapping[int, float]:
        """The probabilities of the likeliest."""


@dataclass(frozen=True)
class TokenSequence:
    tokens: list[int] = field(default_factory=list)
    sampled: list[bool] = field(default_factory=list)
    """True for the model's tokens, which alone bear the loss."""
    logprobs: list[float] = field(default_factory=list)
    """0 where there is none."""

    def plus(self, sample: Sample, sampled: bool) -> "TokenSequence":
        count = len(sample.tokens)
        logprobs = sample.logprobs[:count] if sample.logprobs else [0.0] * count
        return TokenSequence(
            self.tokens + sample.tokens, self.sampled + [sampled] * count, self.logprobs + logprobs
        )

    @property
    def action_ranges(self) -> list[tuple[int, int]]:
        runs = groupby(range(len(self.tokens)), self.sampled.__getitem__)
        return [(run[0], run[-1] + 1) for sampled, at in runs if sampled and (run := list(at))]


class TokenRecorder(StandIn):
    """Sampled tokens are never encoded again: only what the agent adds to them is.

    Where the agent discards the end of a reply, such as an observation that the model made up,
    its tokens are dropped too. So the model always continues the text that serving would send.
    """

    def __init__(self, model: TokenModel, tokenizer: Tokenizer, context: int) -> None:
        self.completions: list[Completion] = []
        self._model = model
        self._tokenizer = tokenizer
        self._context = context
        self._prompt_text, self._prompt, self._reply = "", TokenSequence(), Sample([])

    @property
    def sequence(self) -> TokenSequence:
        """It ends with the last reply, whole."""
        return self._prompt.plus(self._reply, sampled=True)

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion:
        prompt_text = self._tokenizer.render(messages)
        prompt = self._continued_to(prompt_text)
        most = min(sampling.max_tokens, self._context - len(prompt.tokens))
        reply = await self._model.sample(
            prompt.tokens, dataclasses.replace(sampling, max_tokens=most), stop
        )
        self._prompt_text, self._prompt, self._reply = prompt_text, prompt, reply

        text = self._tokenizer.text(reply.tokens)
        usage = Tokens(prompt_tokens=len(prompt.tokens), completion_tokens=len(reply.tokens))
        if met := first_stop(text, stop):
            completion = Completion(text.partition(met)[0], "stop", met, usage)
        elif len(reply.tokens) < most or reply.tokens[-1] in self._tokenizer.end_tokens:
            completion = Completion(text, "stop", None, usage)
        elif most == sampling.max_tokens:
            completion = Completion(text, "length", None, usage)
        else:
            raise self._full()
        self.completions.append(completion)
        return completion

    async def next_words(
        self,
        messages: Sequence[Message],
        words: Sequence[str],
        affinity: str = "",
        thinking: bool | None = None,
    ) -> NextWords:
        prompt = self._continued_to(self._tokenizer.render(messages)).tokens
        chances = await self._model.next_tokens(prompt)
        spellings = self._tokenizer.spellings(tuple(words))
        return NextWords(
            {word: sum(chances.get(token, 0) for token in spellings[word]) for word in words},
            Tokens(prompt_tokens=len(prompt)),
        )

    def _continued_to(self, text: str) -> TokenSequence:
        if not text.startswith(self._prompt_text):
            raise InputError(REWRITES)
        added = text.removeprefix(self._prompt_text)
        kept = self._reply.tokens
        while not added.startswith(said := self._tokenizer.text(kept, special=True)):
            kept = kept[:-1]
        encode = (
            self._tokenizer.encode_continuation if self._prompt_text else self._tokenizer.encode
        )
        sequence = self._prompt.plus(Sample(kept, self._reply.logprobs), sampled=True)
        sequence = sequence.plus(Sample(encode(added.removeprefix(said))), sampled=False)
        if len(sequence.tokens) >= self._context:
            raise self._full()
        return sequence

    def _full(self) -> ContextFull:
        return ContextFull(f"The episode does not fit in {self._context:,} tokens.")


REWRITES = (
    "This model's chat template rewrites earlier turns, so an episode of several messages is not "
    "one sequence of tokens. Train it with --style mars, which stays in one message."
)


def check_template(tokenizer: Tokenizer) -> None:
    """Refuse a template that drops a past turn's reasoning, as Qwen3's does."""
    turn = [Message("user", "a"), Message("assistant", "<think>b</think>\n<sql>c</sql>")]
    if not tokenizer.render([*turn, Message("user", "d")]).startswith(tokenizer.render(turn)):
        raise InputError(REWRITES)


def check_system_message(tokenizer: Tokenizer, prompts: Prompts) -> None:
    """Refuse a template that takes the tag for its switch and deletes it, as SmolLM3's does."""
    system = [Message("system", "a</think>b"), Message("user", "c")]
    has_tag = "</think>" in prompts.files["system.jinja"].read_text("utf-8-sig")
    if has_tag and system[0].content not in tokenizer.render(system):
        raise InputError(
            "This model's chat template deletes `/think` from a system message, and the style's "
            "has it. Train the generation agent with --style chat, or give a style without it."
        )
