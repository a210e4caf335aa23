"""Engines with no model behind them.

Training never builds a prompt. It puts a stand-in where the engine goes and runs the agent that
serves, so the two cannot drift apart.
"""

from collections import deque
from collections.abc import Iterable, Sequence

from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull
from marsql_core.contracts.models import ModelInfo
from marsql_core.engines.port import Completion, Message, NextWords, Sampling, first_stop
from marsql_trainer.problems import Demonstration


class StandIn:
    async def info(self) -> ModelInfo:
        return ModelInfo(name="in training")

    async def ready(self) -> None:
        pass

    async def aclose(self) -> None:
        pass


class Script(StandIn):
    """Gives its replies in order, and then says that its context is full, which agents bear."""

    def __init__(self, replies: Iterable[str] = ()) -> None:
        self.asked: list[list[Message]] = []
        """Every conversation that it was given."""
        self.demonstrations: list[Demonstration] = []
        """One for each reply."""
        self._replies = deque(replies)
        self._begun: Demonstration | None = None

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion:
        self.asked.append(list(messages))
        if not self._replies:
            raise ContextFull("The script has ended.")
        text = self._replies.popleft()
        if met := first_stop(text, stop):
            text = text.partition(met)[0]
        begun, self._begun = self._begun or Demonstration(list(messages), ""), None
        self.demonstrations.append(
            Demonstration(begun.messages, begun.reply + text + (met or ""), ends=not met)
        )
        return Completion(text, "stop", met, Tokens())

    async def next_words(
        self,
        messages: Sequence[Message],
        words: Sequence[str],
        affinity: str = "",
        thinking: bool | None = None,
    ) -> NextWords:
        """A word that begins the next reply is taken from it, since the agent writes that word.

        It is taught too: the agent goes by its probability, which would otherwise drift.
        """
        self.asked.append(list(messages))
        for word in words:
            if self._replies and self._replies[0].startswith(word):
                self._replies[0] = self._replies[0].removeprefix(word)
                self._begun = Demonstration(list(messages), word)
                return NextWords({word: 1}, Tokens())
        return NextWords(None, Tokens())
