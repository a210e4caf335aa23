"""An event loop on a thread of its own, so one object serves scripts, notebooks and async code."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from marsql_core.contracts.errors import InputError

T = TypeVar("T")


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
