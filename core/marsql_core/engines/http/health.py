"""Tells a hung server from one that is only slow, which to a waiting call is just as silent."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from marsql_core.engines.http.replicas import Replica

Check = Callable[[], Awaitable[bool]]


class HealthMonitor:
    """Finds a replica hung, or well again, with one check at a time for all of its calls.

    `answers` is cheap, and finds a frozen process. `generates` asks for one token, which also
    finds a server whose model alone hangs, but which a busy server may be too slow to give.
    """

    def __init__(self, replica: Replica, answers: Check, generates: Check, pause_s: float) -> None:
        self._replica = replica
        self._answers = answers
        self._generates = generates
        self._pause_s = pause_s
        self._wants_token = False
        self._task: asyncio.Task[None] | None = None

    def check(self, by_token: bool) -> None:
        self._wants_token |= by_token
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._watch())

    def cancel(self) -> None:
        if self._task:
            self._task.cancel()

    async def _watch(self) -> None:
        replica = self._replica
        while True:
            began, by_token = time.monotonic(), self._wants_token or replica.hung
            self._wants_token = False
            alive = await (self._generates if by_token else self._answers)()
            if alive and by_token:
                replica.frozen, replica.stalled_since = False, None
            elif not alive and replica.generated_at < began:
                replica.frozen |= not by_token
                replica.stalled_since = replica.stalled_since or time.monotonic()
            if replica.down:
                replica.log_health(f"The engine at {replica.name} has stopped answering.")
            await asyncio.sleep(began + self._pause_s - time.monotonic())
            if not (replica.hung or self._wants_token):
                return
