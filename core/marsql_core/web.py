"""What every FastAPI service has: probes, metrics, problem replies and event streams."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from marsql_core.data import Data, Page
from marsql_core.errors import BodyTooLarge, InputError, MarsqlError, explain_invalid
from marsql_core.ports import Agent, AgentSetup, Catalogue
from marsql_core.schema import Database, Schema
from marsql_core.settings import Limits

HEARTBEAT_S = 10.0
log = logging.getLogger(__name__)

Emit = Callable[[str, Data], None]


class Problem(Data):
    """A refusal, as RFC 9457 describes it, with a stable `code`."""

    title: str
    status: int
    code: str
    detail: str


def create_service(name: str, ready: Callable[[], Awaitable[None]], body_bytes: int) -> FastAPI:
    problem: dict[str, Any] = {
        "description": "A refusal",
        "content": {"application/problem+json": {"schema": Problem.model_json_schema()}},
    }
    app = FastAPI(
        title=f"marsql {name}",
        version=version("marsql"),
        responses={"4XX": problem, "5XX": problem},
        redoc_url=None,
    )
    app.add_middleware(WholeRequest, body_bytes=body_bytes)
    for kind in (MarsqlError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _refuse)

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz() -> dict[str, str]:
        """The service can do its work now."""
        await ready()
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app


def create_agent_service(name: str, agent: Agent, limits: Limits) -> FastAPI:
    app = create_service(name, agent.ready, limits.service_body_bytes)

    @app.get("/v1/setup")
    async def setup() -> AgentSetup:
        return await agent.setup()

    return app


def add_catalogue_routes(app: FastAPI, catalogue: Catalogue) -> None:
    @app.get("/v1/databases")
    async def databases() -> Page[Database]:
        return Page(items=await catalogue.databases())

    @app.get("/v1/databases/{name:path}/schema", response_model=Schema)
    async def schema(name: str, request: Request) -> Response:
        described = await catalogue.schema(name)
        headers = {"ETag": f'"{described.version}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(described.model_dump_json(), media_type="application/json", headers=headers)


def _as_problem(error: BaseException) -> dict[str, Any]:
    if isinstance(error, MarsqlError):
        return error.problem()
    if isinstance(error, RequestValidationError):
        return InputError(explain_invalid(error.errors())).problem()
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        code = status.name.lower()
        return {"title": status.phrase, "status": status, "code": code, "detail": error.detail}
    return MarsqlError("An unexpected error occurred; the service's log has it.").problem()


def problem_reply(error: Exception) -> Response:
    problem = _as_problem(error)
    headers = dict(getattr(error, "headers", None) or {})
    if problem["status"] == HTTPStatus.TOO_MANY_REQUESTS:
        headers["Retry-After"] = "1"
    return JSONResponse(problem, problem["status"], headers, "application/problem+json")


async def _refuse(_: Request, error: Exception) -> Response:
    return problem_reply(error)


class WholeRequest:
    """Reads a body of bounded size, then cancels the handler if the caller hangs up."""

    def __init__(self, app: ASGIApp, body_bytes: int) -> None:
        self.app = app
        self.body_bytes = body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        body = bytearray()
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            if len(body) > self.body_bytes:
                error = BodyTooLarge(f"The request body is over {self.body_bytes:,} bytes.")
                return await problem_reply(error)(scope, receive, send)
            if not message.get("more_body"):
                break

        replay: asyncio.Queue[Message] = asyncio.Queue()
        replay.put_nowait({"type": "http.request", "body": bytes(body)})
        handler = asyncio.ensure_future(self.app(scope, replay.get, send))
        hang_up = asyncio.ensure_future(receive())
        hang_up.add_done_callback(lambda _: handler.cancel())
        try:
            await handler
        except asyncio.CancelledError:
            if not hang_up.done():
                raise
        finally:
            hang_up.cancel()
        return None


async def stream_events(work: Callable[[Emit], Awaitable[None]]) -> Response:
    """Run `work`, sending what it emits as server-sent events.

    A failure before the first event is an ordinary problem reply; a later one is an `error` event.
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
            yield f"event: error\ndata: {json.dumps(_as_problem(error))}\n\n"

    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(body(), media_type="text/event-stream", headers=headers)
