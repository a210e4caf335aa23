"""Waiting for blocking calls that may never return."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

AT_ONCE = 4


class Threads:
    """Not an executor, whose threads Python joins at exit: a frozen store would hold that up."""

    def __init__(self, timeout_s: float) -> None:
        self.timeout_s = timeout_s
        self._room = threading.Semaphore(AT_ONCE)
        self._overdue: list[Future[Any]] = []

    async def call(self, work: Callable[[], T]) -> T:
        """Raises TimeoutError when it is late, and at once while every thread is stuck."""
        self._overdue = [future for future in self._overdue if future.running()]
        if len(self._overdue) >= AT_ONCE:
            raise TimeoutError
        future = self.start(work)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(future), self.timeout_s)
        except TimeoutError:
            self._overdue.append(future)
            raise

    def start(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            if self._room.acquire(timeout=self.timeout_s):
                try:
                    if future.set_running_or_notify_cancel():
                        future.set_result(work())
                except Exception as error:
                    future.set_exception(error)
                finally:
                    self._room.release()

        threading.Thread(target=run, name="marsql-store", daemon=True).start()
        return future
