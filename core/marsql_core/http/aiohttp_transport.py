"""httpx's plain HTTP, carried by aiohttp."""

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport


class PlainHttpTransport(AiohttpTransport):
    def get_client(self) -> aiohttp.ClientSession:
        # Names are soon looked up again, to find replicas as they come and go.
        connector = aiohttp.TCPConnector(
            limit=0, keepalive_timeout=self.limits.keepalive_expiry, ttl_dns_cache=1
        )
        return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        if request.url.userinfo:  # httpx has made it a header, and aiohttp refuses to have both
            request.url = request.url.copy_with(userinfo=b"")
        try:
            return await super().handle_async_request(request)
        except UnicodeError as error:
            raise httpx.ReadError("its status line is not UTF-8") from error
        except (httpx.ConnectError, aiohttp.ClientError) as error:
            # Callers repeat a call after a ConnectError, so it must mean that nothing was sent.
            # httpx-aiohttp also raises one when a server takes a call and then hangs up.
            if isinstance(cause := error.__cause__, aiohttp.ClientConnectorError):
                raise httpx.ConnectError(cause.strerror or "no connection") from cause
            raise httpx.ReadError("the connection was dropped") from error
