"""An event loop on a thread of its own, so one object serves scripts, notebooks and async code."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

from marsql_core.contracts.errors import InputError

T = TypeVar("T")
E = TypeVar("E")
Reporting = Callable[[Callable[[E], None]], Coroutine[Any, Any, T]]
"""Work that is given a function to report its events to."""


class BackgroundLoop:
    """Not anyio's blocking portal, which cancels the `await`s of a cancelled call's cleanup too,
    and hangs a program that ends without closing it.
    """

    def __init__(self, release: Callable[[], Awaitable[None]]) -> None:
        """`release` runs on the loop, last of all."""
        self._loop = asyncio.new_event_loop()
        self._stopping: Future[None] = Future()
        self._thread = threading.Thread(
            target=self._run, args=[release], name="marsql", daemon=True
        )
        self._thread.start()

    def wait(self, work: Coroutine[Any, Any, T]) -> T:
        future = self._submit(work)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the work must not go on unseen

    async def wait_async(self, work: Coroutine[Any, Any, T]) -> T:
        return await asyncio.wrap_future(self._submit(work))

    def follow(self, work: Reporting[E, T], on_event: Callable[[E], object]) -> T:
        """`on_event` runs on the caller's thread: on ours, a blocking call in it would hang."""
        events: SimpleQueue[E | None] = SimpleQueue()
        future = self._submit(work(events.put))
        future.add_done_callback(lambda _: events.put(None))
        try:
            while (event := events.get()) is not None:
                on_event(event)
            return future.result()
        finally:
            future.cancel()

    async def follow_async(self, work: Reporting[E, T], on_event: Callable[[E], object]) -> T:
        """`on_event` runs on the caller's loop, and may be a coroutine function."""
        events: asyncio.Queue[E | None] = asyncio.Queue()
        loop = asyncio.get_running_loop()

        def report(event: E) -> None:
            loop.call_soon_threadsafe(events.put_nowait, event)

        future = asyncio.wrap_future(self._submit(work(report)))
        future.add_done_callback(lambda _: events.put_nowait(None))
        try:
            while (event := await events.get()) is not None:
                if inspect.isawaitable(handled := on_event(event)):
                    await handled
            return await future
        finally:
            future.cancel()

    def stop(self) -> None:
        """Does not wait, so the garbage collector may call it on any thread."""
        self._stopping.set_result(None)

    def join(self) -> None:
        self._thread.join()

    def _run(self, release: Callable[[], Awaitable[None]]) -> None:
        async def live() -> None:
            await asyncio.wrap_future(self._stopping)
            await release()

        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(live())

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._stopping.done():
            work.close()
            raise InputError("This connection is closed.")
        return asyncio.run_coroutine_threadsafe(work, self._loop)
