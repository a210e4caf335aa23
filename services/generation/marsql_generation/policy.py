"""The model as one trajectory samples it. Every draw follows from the rollout's seed."""

import dataclasses
import random
from collections.abc import Sequence

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.ports import Rollout
from marsql_core.engines.port import Completion, Engine, Message, Sampling


class Policy:
    def __init__(self, engine: Engine, sampling: Sampling, rollout: Rollout) -> None:
        self.rollout = rollout
        self.spent: list[Tokens] = []
        self._engine = engine
        self._sampling = (
            dataclasses.replace(sampling, temperature=0) if rollout.greedy else sampling
        )
        self._affinity = rollout.task.affinity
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

    async def odds(self, messages: list[Message], words: Sequence[str]) -> dict[str, float]:
        reply = await self._engine.next_words(messages, words, self._affinity)
        self.spent.append(reply.usage)
        return dict.fromkeys(words, 0.0) | (reply.probabilities or {})

    def draw(self, odds: dict[str, float], words: tuple[str, str]) -> str:
        """As the engine would draw a token, with temperature and top-p; by default the first."""
        likely, other = sorted(words, key=lambda word: -odds[word])
        if not odds[other] or not self._sampling.temperature:
            return likely
        share = 1 / (1 + (odds[other] / odds[likely]) ** (1 / self._sampling.temperature))
        return likely if share >= self._sampling.top_p or self._random.random() < share else other
