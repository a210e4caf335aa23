"""Work that concurrent callers share. It goes on when one of them gives up."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Generic, TypeVar

T = TypeVar("T")


class SharedRead(Generic[T]):
    """A reading that is never older than the call for it.

    One is taken at a time, and all who ask meanwhile share the next.
    """

    def __init__(self, read: Callable[[float], Awaitable[T]]) -> None:
        """`read` is told since when its first caller has waited."""
        self._read = read
        self._turn = asyncio.Lock()
        self._next: asyncio.Task[T] | None = None

    async def get(self) -> T:
        if self._next is None:
            self._next = asyncio.create_task(self._take(time.monotonic()))
            self._next.add_done_callback(_failed)
        return await asyncio.shield(self._next)

    async def _take(self, asked: float) -> T:
        async with self._turn:
            self._next = None
            return await self._read(asked)


class VersionedCache(Generic[T]):
    """A value that is made once for each version of its source. A failure is not kept."""

    def __init__(
        self,
        make: Callable[[], Coroutine[None, None, T]],
        version: Callable[[], Awaitable[object]],
        unchanging: bool,
    ) -> None:
        self._make = make
        self._version = version
        self._unchanging = unchanging
        self._cached: tuple[object, asyncio.Task[T]] | None = None
        self._renewal: asyncio.Task[T] | None = None

    async def get(self) -> T:
        if self._cached is None or not self._unchanging:
            version = await self._version()
            if self._cached is None or self._cached[0] != version:
                task = asyncio.create_task(self._make())
                task.add_done_callback(self._forget_if_failed)
                self._cached = version, task
        return await asyncio.shield(self._cached[1])

    def renew(self) -> None:
        """Make the value again in the background. The one that is kept serves meanwhile."""
        kept = self._cached

        def replace(task: asyncio.Task[T]) -> None:
            if not _failed(task) and kept and self._cached is kept:
                self._cached = kept[0], task

        if self.last is not None:
            self._renewal = asyncio.create_task(self._make())
            self._renewal.add_done_callback(replace)

    @property
    def last(self) -> T | None:
        """The value as it was last made, with no look at its source."""
        task = self._cached[1] if self._cached else None
        return task.result() if task and task.done() and not _failed(task) else None

    def _forget_if_failed(self, task: asyncio.Task[T]) -> None:
        if _failed(task) and self._cached and self._cached[1] is task:
            self._cached = None


def _failed(task: asyncio.Task[T]) -> bool:
    """Asking also keeps asyncio from logging a failure that no caller stayed for."""
    return task.cancelled() or task.exception() is not None
