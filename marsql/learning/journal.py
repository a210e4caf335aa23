"""The finished steps of a run, so that a killed one goes on where it stopped."""

import fcntl
import json
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import TypeAdapter

from marsql_core.contracts.errors import InputError

T = TypeVar("T")

_adapter = cache(TypeAdapter)


class StepJournal:
    def __init__(self, file: BinaryIO, inputs: str) -> None:
        """Steps that were taken with other `inputs` are forgotten."""
        self._file = file
        self._done: dict[str, Any] = {}
        file.seek(0)
        for line in file:
            with suppress(ValueError):  # a line that the kill cut short
                self._done.update(json.loads(line))
        if self._done.get("inputs") != inputs:
            self._done = {}
            file.truncate(0)
        self.resumed = len(self._done) > 1
        self._append("inputs", inputs)

    async def step(self, name: str, kind: Any, work: Callable[[], Awaitable[T]]) -> T:
        adapter: TypeAdapter[T] = _adapter(kind)
        if name in self._done:
            return adapter.validate_python(self._done.pop(name))
        result = await work()
        self._append(name, adapter.dump_python(result, mode="json", exclude_defaults=True))
        return result

    def _append(self, name: str, value: object) -> None:
        self._file.write(f"\n{json.dumps({name: value})}".encode())
        self._file.flush()


@contextmanager
def open_steps(folder: Path, inputs: str) -> Iterator[StepJournal]:
    """The journal holds stored values, so git ignores it, and a run that ends removes it."""
    path = folder / ".learning" / "steps.jsonl"
    ignore = path.with_name(".gitignore")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        ignore.write_text("*\n")
        file = path.open("a+b")
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another `marsql learn` is writing to {folder}.") from None
        yield StepJournal(file, inputs)
        path.unlink()
        ignore.unlink()
        path.parent.rmdir()
