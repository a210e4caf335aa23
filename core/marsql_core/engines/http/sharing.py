"""Calls that ask a server the same thing at the same moment go as one request.

vLLM shares a prompt among requests by itself. llama.cpp has each request in a slot of its own,
which reads the whole prompt again, unless they are the `n` samples of one request.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from marsql_core.engines.http.replies import ChatCompletion
from marsql_core.engines.http.requests import Body

GATHERING_S = 0.025
"""A request for samples waits so long after each call for another to join it."""

Send = Callable[[Body, str], Awaitable[ChatCompletion]]


@dataclass(eq=False)
class _Waiter:
    seed: int | None


@dataclass(eq=False)
class _SharedRequest:
    waiting: list[_Waiter] = field(default_factory=list)
    served: list[_Waiter] = field(default_factory=list)
    """Those that the reply's choices are for, in their order."""
    reply: "asyncio.Task[ChatCompletion]" = field(init=False)


class SharedRequests:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._open: dict[tuple[str, str], _SharedRequest] = {}

    async def call(self, body: Body, affinity: str, most_samples: int) -> ChatCompletion:
        """Greedy calls share one reply. Others each get a sample, drawn with the least seed."""
        is_greedy = not body["temperature"]
        if not affinity or not (is_greedy or most_samples > 1):
            return await self._send(body, affinity)
        key = affinity, json.dumps(body | {"seed": None}, default=str)
        if not (shared := self._open.get(key)):
            shared = self._open[key] = _SharedRequest()
            work = self._send(body, affinity) if is_greedy else self._sample(key, shared, body)
            shared.reply = asyncio.ensure_future(work)
        shared.waiting.append(call := _Waiter(body.get("seed")))
        if not is_greedy and len(shared.waiting) >= most_samples:
            self._close(key, shared)
        try:
            reply = await asyncio.shield(shared.reply)
        finally:
            shared.waiting.remove(call)
            if not shared.waiting:
                self._close(key, shared)
                shared.reply.cancel()
        if is_greedy:
            shared.served.append(call)
            return reply if shared.served[0] is call else reply.reused()
        if len(shared.served) == 1:
            return reply
        if (index := shared.served.index(call)) < len(reply.choices):
            return reply.sample(index)
        return await self._send(body, affinity)

    async def _sample(
        self, key: tuple[str, str], shared: _SharedRequest, body: Body
    ) -> ChatCompletion:
        count = 0
        while count < len(shared.waiting):
            count = len(shared.waiting)
            await asyncio.sleep(GATHERING_S)
        self._close(key, shared)
        # By seed, so that the order of arrival does not decide who gets which.
        first, *others = shared.served = sorted(shared.waiting, key=lambda call: call.seed or 0)
        n = len(shared.served) if others else None
        return await self._send(body | {"seed": first.seed, "n": n}, key[0])

    def _close(self, key: tuple[str, str], shared: _SharedRequest) -> None:
        if self._open.get(key) is shared:
            del self._open[key]
