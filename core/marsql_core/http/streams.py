"""Server-sent events."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable

from fastapi import Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import MarsqlError
from marsql_core.http.problems import as_problem

HEARTBEAT_S = 10.0
log = logging.getLogger(__name__)

Emit = Callable[[str, Data], None]


class _EventResponse(StreamingResponse):
    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Without Starlette's task that watches for a hang-up, which `RequestMiddleware` does.
        await self.stream_response(send)


async def stream_events(work: Callable[[Emit], Awaitable[None]]) -> Response:
    """Run `work`, sending what it emits as server-sent events.

    A failure before the first event is an ordinary problem reply; a later one is an `error` event.
    FastAPI's `EventSourceResponse` cannot do that: it sends HTTP 200 before the work has begun.
    """
    events: asyncio.Queue[str | None] = asyncio.Queue()

    def emit(name: str, data: Data) -> None:
        events.put_nowait(f"event: {name}\ndata: {data.model_dump_json()}\n\n")

    async def next_event() -> str | None:
        try:
            async with asyncio.timeout(HEARTBEAT_S):
                return await events.get()
        except TimeoutError:
            return ": heartbeat\n\n"

    task = asyncio.ensure_future(work(emit))
    task.add_done_callback(lambda _: events.put_nowait(None))
    # The handler's task lives until the last byte is sent or the caller hangs up.
    handler = asyncio.current_task()
    assert handler is not None
    handler.add_done_callback(lambda _: task.cancel())

    first = await next_event()
    if first is None:
        task.result()

    async def body() -> AsyncIterator[str]:
        event = first
        while event is not None:
            yield event
            event = await next_event()
        if error := task.exception():
            if not isinstance(error, MarsqlError):
                log.error("A stream failed", exc_info=error)
            yield f"event: error\ndata: {json.dumps(as_problem(error))}\n\n"

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return _EventResponse(body(), media_type="text/event-stream", headers=headers)
