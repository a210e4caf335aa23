"""What happens to every request before and after its route."""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from prometheus_client import Counter, Gauge, Histogram
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from marsql_core.contracts.errors import (
    BodyTooLarge,
    DeadlineExceeded,
    MarsqlError,
    Overloaded,
    Unavailable,
)
from marsql_core.http.auth import Authenticator, Caller, caller
from marsql_core.http.context import ID_HEADER, TIMEOUT_HEADER, deadline_at, request_id
from marsql_core.http.metrics import SECONDS
from marsql_core.http.problems import problem_reply

Precheck = Callable[[str, Headers, bytes], None]
"""Raises to turn a request away by its path, headers and body, before it costs any routing.

It is first called with an empty body, before that is read.
"""

WATCH_AFTER_S = 0.1
HUNG_UP = 499
"""Logged and counted for a caller that left before any reply, as nginx does."""

REQUESTS = Counter("marsql_http_requests", "Requests to /v1", ["service", "route", "status"])
DURATION = Histogram(
    "marsql_http_request_seconds", "Time to the last byte", ["service", "route"], buckets=SECONDS
)
IN_FLIGHT = Gauge("marsql_http_in_flight", "Requests to /v1 in progress", ["service"])

log = logging.getLogger(__name__)


class RequestMiddleware:
    """Gives a request its id, checks its key and its size, and logs and counts it.

    The route is cancelled when the caller hangs up, or when the deadline that it sent passes.
    """

    def __init__(
        self,
        app: ASGIApp,
        service: str,
        auth: Authenticator,
        body_bytes: int,
        max_requests: int,
        precheck: Precheck | None = None,
        prefix: str = "/v1/",
    ) -> None:
        self._prefix = prefix
        self._precheck = precheck or (lambda *_: None)
        self._app = app
        self._service = service
        self._auth = auth
        self._body_bytes = body_bytes
        self._free_slots = max_requests
        self._in_flight = IN_FLIGHT.labels(service)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(self._prefix):
            return await self._app(scope, receive, send)
        headers, started, status = Headers(scope=scope), time.perf_counter(), HUNG_UP
        given = headers.get(ID_HEADER, "")
        own_id = given if re.fullmatch(r"[\w.-]{1,64}", given, re.ASCII) else secrets.token_hex(8)
        request_id.set(own_id)
        caller.set(Caller())

        async def reply(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", own_id.encode())]
            await send(message)

        self._free_slots -= 1
        self._in_flight.inc()
        try:
            self._auth.admit(headers)
            if self._free_slots < 0:
                raise Overloaded(f"The {self._service} service is full (limits.requests).")
            self._precheck(scope["path"], headers, b"")
            if (body := await self._read(receive)) is not None:
                self._precheck(scope["path"], headers, body)
                await self._route(scope, body, receive, reply, _deadline(headers))
        except asyncio.CancelledError:
            if status == HUNG_UP:  # the drain ran out
                late = Unavailable(f"The {self._service} service was stopped. Ask again.")
                await problem_reply(late)(scope, receive, reply)
        except Exception as error:
            if not isinstance(error, MarsqlError):
                log.exception("A request failed")
            if status == HUNG_UP:
                await problem_reply(error)(scope, receive, reply)
        finally:
            self._free_slots += 1
            self._in_flight.dec()
            self._record(scope, status, time.perf_counter() - started)
        return None

    async def _read(self, receive: Receive) -> bytes | None:
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > self._body_bytes:
                raise BodyTooLarge(f"The request body is over {self._body_bytes:,} bytes.")
            if not message.get("more_body"):
                return bytes(body)
        return None

    async def _route(
        self, scope: Scope, body: bytes, receive: Receive, send: Send, deadline: float | None
    ) -> None:
        loop, unread = asyncio.get_running_loop(), [{"type": "http.request", "body": body}]
        hang_up: list[asyncio.Future[Message]] = []

        async def replay() -> Message:
            return unread.pop() if unread else await loop.create_future()

        def watch() -> None:
            hang_up.append(asyncio.ensure_future(receive()))
            hang_up[0].add_done_callback(give_up)

        def give_up(_: object) -> None:
            with suppress(RuntimeError):  # the route has ended already
                timeout.reschedule(0)

        # Most queries are over sooner than this, and are spared the cost of watching.
        later = loop.call_later(WATCH_AFTER_S, watch)
        try:
            async with deadline_at(deadline) as timeout:
                await self._app(scope, replay, send)
        except TimeoutError:
            if not (hang_up and hang_up[0].done()):
                raise DeadlineExceeded("The caller's deadline passed.") from None
        finally:
            later.cancel()
            for watching in hang_up:
                watching.cancel()

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern and not the path, so that a caller cannot make up labels.
        route = getattr(scope.get("route"), "path_format", "other")
        requests, duration = _metrics(self._service, route, status)
        requests.inc()
        duration.observe(seconds)
        fields = {"route": route, "status": status, "ms": round(seconds * 1000, 1)}
        log.info("request", extra={"fields": fields | {"key": caller.get().id}})


@cache
def _metrics(service: str, route: str, status: int) -> tuple[Counter, Histogram]:
    return REQUESTS.labels(service, route, status), DURATION.labels(service, route)


def _deadline(headers: Headers) -> float | None:
    seconds = headers.get(TIMEOUT_HEADER, "")
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", seconds):
        return asyncio.get_running_loop().time() + float(seconds)
    return None
