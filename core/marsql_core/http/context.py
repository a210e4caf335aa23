"""What follows a request through every call that it causes: its id and its deadline."""

import asyncio
import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import Context, ContextVar, copy_context

ID_HEADER = "X-Request-ID"
TIMEOUT_HEADER = "Marsql-Timeout"
"""The seconds that are left, so that clocks need not agree."""
_SLACK_S = 0.5
"""A callee's deadline falls a little after its caller's, which knows better what to do then."""

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


@asynccontextmanager
async def deadline_at(when: float | None) -> AsyncIterator[asyncio.Timeout]:
    """`asyncio.timeout_at`, which the services that are called inside it learn of too."""
    limits = [each for each in (when, _deadline.get()) if each is not None]
    token = _deadline.set(min(limits, default=None))
    try:
        async with asyncio.timeout_at(when) as timeout:
            yield timeout
    finally:
        _deadline.reset(token)


def without_deadline() -> Context:
    """For work that goes on after its request has ended."""
    context = copy_context()
    context.run(_deadline.set, None)
    return context


def seconds_left() -> float:
    when = _deadline.get()
    return math.inf if when is None else max(0, when - asyncio.get_running_loop().time())


def outgoing_headers() -> dict[str, str]:
    headers = {ID_HEADER: known} if (known := request_id.get()) else {}
    if (left := seconds_left()) < math.inf:
        headers[TIMEOUT_HEADER] = f"{left + _SLACK_S:.3f}"
    return headers
