"""`kind = "command"`: `model` is a program that reads a prompt and prints its reply."""

import asyncio
import shlex
from asyncio.subprocess import PIPE
from collections.abc import Sequence

from marsql.plugins import (
    Completion,
    Engine,
    EngineSettings,
    EngineUnavailable,
    Message,
    ModelInfo,
    Sampling,
    Tokens,
    first_stop,
)


class CommandEngine(Engine):
    def __init__(self, settings: EngineSettings) -> None:
        self._command = shlex.split(settings.model or "")

    async def info(self) -> ModelInfo:
        return ModelInfo(name=shlex.join(self._command))

    async def complete(
        self,
        messages: Sequence[Message],
        sampling: Sampling,
        stop: Sequence[str] = (),
        affinity: str = "",
    ) -> Completion:
        prompt = "\n\n".join(f"{message.role}: {message.content}" for message in messages)
        process = await asyncio.create_subprocess_exec(*self._command, stdin=PIPE, stdout=PIPE)
        try:
            text = (await process.communicate(prompt.encode()))[0].decode()
        except asyncio.CancelledError:
            process.kill()
            raise
        if process.returncode:
            raise EngineUnavailable(f"{self._command[0]} ended with status {process.returncode}.")
        met = first_stop(text, stop)
        return Completion(text.partition(met)[0] if met else text, "stop", met, Tokens())
