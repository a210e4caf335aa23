"""An httpx client that stays fast with hundreds of calls in flight."""

import ssl
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import httpx

# Idle connections are let go before a server's keep-alive of 5 s, uvicorn's and vLLM's, ends them.
_LIMITS = httpx.Limits(max_connections=None, keepalive_expiry=3)
_MOST_IDLE = 512


def http_client(**options: Any) -> httpx.AsyncClient:
    """Plain HTTP is traffic inside a cluster, and goes direct. HTTPS honours proxy variables."""
    return httpx.AsyncClient(mounts={"http://": _Connections()}, limits=_LIMITS, **options)


class _Connections(httpx.AsyncBaseTransport):
    """A stack of one-connection pools for each server.

    httpx's own pool looks at every pair of its connections for each request, which at the 128
    trajectories of 8 questions costs more than all our other work.
    """

    def __init__(self) -> None:
        self._idle: dict[bytes, deque[httpx.AsyncHTTPTransport]] = defaultdict(deque)
        self._unused_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # or each pool would load one

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        idle = self._idle[request.url.netloc]
        pool = idle.pop() if idle else httpx.AsyncHTTPTransport(self._unused_tls, limits=_LIMITS)

        async def release() -> None:
            idle.append(pool)
            if len(idle) > _MOST_IDLE:
                await idle.popleft().aclose()

        response = await pool.handle_async_request(request)
        assert isinstance(response.stream, httpx.AsyncByteStream)
        response.stream = _Body(response.stream, release)
        return response

    async def aclose(self) -> None:
        for idle in self._idle.values():
            while idle:
                await idle.pop().aclose()


class _Body(httpx.AsyncByteStream):
    def __init__(self, body: httpx.AsyncByteStream, after: Callable[[], Awaitable[None]]) -> None:
        self._body, self._after = body, after

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._body)

    async def aclose(self) -> None:
        await self._body.aclose()
        await self._after()
