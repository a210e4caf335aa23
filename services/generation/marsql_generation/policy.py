"""The model as one trajectory samples it. Every draw follows from the rollout's seed."""

import dataclasses
import random
from collections.abc import Sequence

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.ports import Rollout
from marsql_core.engines.port import Completion, Engine, Message, Sampling

READS = ("SELECT", "WITH")
WRITES = ("DELETE", "UPDATE", "INSERT", "DROP", "ALTER")


class Policy:
    def __init__(self, engine: Engine, sampling: Sampling, rollout: Rollout) -> None:
        self.spent: list[Tokens] = []
        self._engine = engine
        self._sampling = (
            dataclasses.replace(sampling, temperature=0) if rollout.greedy else sampling
        )
        self._affinity = rollout.task.affinity
        self._may_decline = rollout.may_decline
        self._random = random.Random(rollout.seed)

    async def complete(
        self, messages: list[Message], stops: Sequence[str], most: int | None = None
    ) -> Completion:
        sampling = dataclasses.replace(
            self._sampling,
            max_tokens=most or self._sampling.max_tokens,
            seed=self._random.getrandbits(31),
        )
        completion = await self._engine.complete(messages, sampling, stops, self._affinity)
        self.spent.append(completion.usage)
        return completion

    async def choose(self, messages: list[Message], words: tuple[str, str]) -> str:
        """One of two words to follow a conversation. The first is the default."""
        return self._draw(await self._odds(messages, words), words)

    async def first_word(self, messages: list[Message], may_decline: bool) -> str | None:
        """How a query begins; None if the model would sooner write to the database than read.

        Made to begin with SELECT, it would answer an order to delete with some list of rows.
        """
        odds = await self._odds(messages, (*READS, *WRITES))
        would_write = sum(odds[word] for word in WRITES) > sum(odds[word] for word in READS)
        if would_write and may_decline and self._may_decline:
            return None
        return self._draw(odds, READS)

    async def _odds(self, messages: list[Message], words: Sequence[str]) -> dict[str, float]:
        reply = await self._engine.next_words(messages, words, self._affinity)
        self.spent.append(reply.usage)
        return dict.fromkeys(words, 0.0) | (reply.probabilities or {})

    def _draw(self, odds: dict[str, float], words: tuple[str, str]) -> str:
        """As the engine would draw a token, with temperature and top-p."""
        likely, other = sorted(words, key=lambda word: -odds[word])
        if not odds[other] or not self._sampling.temperature:
            return likely
        share = 1 / (1 + (odds[other] / odds[likely]) ** (1 / self._sampling.temperature))
        return likely if share >= self._sampling.top_p or self._random.random() < share else other
