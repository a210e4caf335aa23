"""An httpx client that stays fast with hundreds of calls in flight."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from functools import lru_cache
from http.cookiejar import CookieJar
from typing import TYPE_CHECKING, Any

import httpx

if TYPE_CHECKING:
    import aiohttp

IDLE_S = 3.0
"""An idle connection is let go before a server's keep-alive of 5 s, such as vLLM's, ends it."""


def http_client(**options: Any) -> httpx.AsyncClient:
    """Plain HTTP is traffic inside a cluster, and goes direct. HTTPS honours proxy variables."""
    limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE_S)
    return httpx.AsyncClient(
        mounts={"http://": _Transport()}, limits=limits, cookies=_NoCookies(), **options
    )


@lru_cache(maxsize=1024)
def under(base: httpx.URL, path: str) -> httpx.URL:
    """Cached, since parsing a URL is a tenth of the cost of a call."""
    prefix, mark, query = base.raw_path.partition(b"?")
    return base.copy_with(raw_path=prefix.rstrip(b"/") + path.encode() + mark + query)


class _NoCookies(CookieJar):
    def extract_cookies(self, *_: object) -> None:
        pass


class _Transport(httpx.AsyncBaseTransport):
    """Carries httpx's requests on aiohttp.

    httpx's own pool looks at every pair of its connections for each request, and parses in Python.
    At the 128 trajectories of 8 questions, that costs more than all our other work.
    """

    _session: "aiohttp.ClientSession | None" = None

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        import aiohttp  # slow to import, and many commands call nobody
        import yarl

        if self._session is None:
            self._session = aiohttp.ClientSession(
                # Names are soon looked up again, to find replicas as they come and go.
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_S, ttl_dns_cache=1),
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
            )
        seconds = request.extensions["timeout"]
        url = request.url.copy_with(userinfo=b"") if request.url.userinfo else request.url
        with _as_httpx_errors():
            reply = await self._session.request(
                request.method,
                yarl.URL(str(url), encoded=True),
                headers=request.headers.multi_items(),
                data=request.content or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(
                    connect=seconds["connect"], sock_read=seconds["read"]
                ),
            )
        return httpx.Response(reply.status, headers=reply.raw_headers, stream=_Body(reply))

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()


class _Body(httpx.AsyncByteStream):
    def __init__(self, reply: "aiohttp.ClientResponse") -> None:
        self._reply = reply

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors():
            async for chunk in self._reply.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        self._reply.release()  # closes the connection, unless the body was read to its end


@contextmanager
def _as_httpx_errors() -> Iterator[None]:
    import aiohttp

    try:
        yield
    except aiohttp.ClientConnectorError as error:
        raise httpx.ConnectError(error.strerror or "no connection") from error
    except aiohttp.ConnectionTimeoutError as error:
        raise httpx.ConnectTimeout("it timed out") from error
    except aiohttp.ServerTimeoutError as error:
        raise httpx.TimeoutException("it timed out") from error
    except aiohttp.ClientError as error:
        raise httpx.ReadError("the connection was dropped") from error
