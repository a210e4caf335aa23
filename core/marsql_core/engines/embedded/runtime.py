"""A loaded model with its tokenizer and scheduler. Importing this module loads torch."""

import asyncio
from collections.abc import Sequence
from typing import TypeVar

from marsql_core.contracts.models import ModelInfo
from marsql_core.engines.embedded.calls import Call, CompleteCall, NextWordsCall
from marsql_core.engines.embedded.checkpoint import Checkpoint
from marsql_core.engines.embedded.model import Model
from marsql_core.engines.embedded.network import quietly
from marsql_core.engines.embedded.scheduler import Scheduler
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Completion, Message, NextWords, Sampling
from marsql_core.settings.sections import EngineSettings

T = TypeVar("T")


class Runtime:
    def __init__(self, checkpoint: Checkpoint, settings: EngineSettings) -> None:
        with quietly():
            self._tokenizer = Tokenizer.load(checkpoint.folder)
            model = Model(checkpoint.folder, settings)
        self._end_tokens = model.end_tokens | self._tokenizer.end_tokens
        self.info = ModelInfo(
            name=checkpoint.name, revision=checkpoint.revision, embedded=True, dtype=model.precision
        )
        self.scheduler = Scheduler(model, settings.max_concurrency)

    async def complete(
        self, messages: Sequence[Message], sampling: Sampling, stop: Sequence[str]
    ) -> Completion:
        prompt = await asyncio.to_thread(self._tokenizer.prompt, messages, sampling.thinking)
        call = CompleteCall(prompt, sampling, stop, self._end_tokens, self._tokenizer)
        return await self._reply(call)

    async def next_words(
        self, messages: Sequence[Message], words: Sequence[str], thinking: bool | None
    ) -> NextWords:
        prompt = await asyncio.to_thread(self._tokenizer.prompt, messages, thinking)
        return await self._reply(NextWordsCall(prompt, words, self._tokenizer))

    async def _reply(self, call: Call[T]) -> T:
        self.scheduler.submit(call)
        # Cancelling this cancels the call's future, which the scheduler sees at its next step.
        return await asyncio.wrap_future(call.future)
