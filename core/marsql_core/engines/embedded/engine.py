"""The engine port, over a model in this process."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING

from marsql_core.contracts.errors import EngineUnavailable
from marsql_core.contracts.models import ModelInfo
from marsql_core.engines.embedded.thread import EngineThread
from marsql_core.engines.port import Completion, Message, NextWords, Sampling
from marsql_core.settings.sections import EngineSettings

if TYPE_CHECKING:
    from marsql_core.engines.embedded.runtime import Runtime


class EmbeddedEngine:
    """Loads its model on the first call. There is one cache, so affinity has nothing to pick."""

    def __init__(self, settings: EngineSettings) -> None:
        self._settings = settings
        self._thread: EngineThread | None = None
        self._closed = False

    async def info(self) -> ModelInfo:
        return (await self._load()).info

    async def ready(self) -> None:
        await self._load()

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion:
        if sampling.tools:
            raise EngineUnavailable(
                "The embedded engine does not call tools: use the `chat` style, or a server."
            )
        return await (await self._load()).complete(messages, sampling, stop)

    async def next_words(
        self,
        messages: Sequence[Message],
        words: Sequence[str],
        affinity: str = "",
        thinking: bool | None = None,
    ) -> NextWords:
        return await (await self._load()).next_words(messages, words, thinking)

    async def aclose(self) -> None:
        thread, self._thread, self._closed = self._thread, None, True
        if thread is not None:
            await asyncio.to_thread(thread.close)

    async def _load(self) -> "Runtime":
        if self._closed:
            raise EngineUnavailable("The engine is closed.")
        if self._thread is None or self._thread.failed:
            self._thread = EngineThread(self._settings)
        return await asyncio.wrap_future(self._thread.runtime)
