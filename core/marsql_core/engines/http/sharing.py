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
class _SharedRequest:
    seeds: list[int | None] = field(default_factory=list)
    """One for each call that has joined."""
    waiting: int = 0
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
        place = len(shared.seeds)
        shared.seeds.append(body.get("seed"))
        if not is_greedy and len(shared.seeds) >= most_samples:
            self._close(key, shared)
        shared.waiting += 1
        try:
            reply = await asyncio.shield(shared.reply)
        finally:
            shared.waiting -= 1
            if not shared.waiting:
                self._close(key, shared)
                shared.reply.cancel()
        if is_greedy:
            return reply.reused() if place else reply
        if len(shared.seeds) == 1:
            return reply
        # By seed, so that the order of arrival does not decide who gets which.
        index = sorted(range(len(shared.seeds)), key=lambda n: shared.seeds[n] or 0).index(place)
        if index < len(reply.choices):
            return reply.sample(index)
        return await self._send(body, affinity)

    async def _sample(
        self, key: tuple[str, str], shared: _SharedRequest, body: Body
    ) -> ChatCompletion:
        count = 0
        while count < len(shared.seeds):
            count = len(shared.seeds)
            await asyncio.sleep(GATHERING_S)
        self._close(key, shared)
        seed = min(shared.seeds, key=lambda seed: seed or 0)
        return await self._send(body | {"seed": seed, "n": count if count > 1 else None}, key[0])

    def _close(self, key: tuple[str, str], shared: _SharedRequest) -> None:
        if self._open.get(key) is shared:
            del self._open[key]
