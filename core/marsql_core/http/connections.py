"""An httpx client that stays fast with hundreds of calls in flight."""

from functools import lru_cache
from http.cookiejar import CookieJar
from typing import Any

import httpx

IDLE_S = 3.0
"""An idle connection is let go before a server's keep-alive of 5 s, such as vLLM's, ends it."""


def http_client(**options: Any) -> httpx.AsyncClient:
    """Plain HTTP is traffic inside a cluster, and goes direct. HTTPS honours proxy variables.

    httpx's own pool looks at every pair of its connections for each request, and parses in Python.
    At the 128 trajectories of 8 questions, that costs more than all our other work.
    """
    # aiohttp is slow to import, and many commands call nobody.
    from marsql_core.http.aiohttp_transport import PlainHttpTransport

    limits = httpx.Limits(max_connections=None, keepalive_expiry=IDLE_S)
    # It carries no HTTPS, so it is spared loading the certificates.
    plain = PlainHttpTransport(limits=limits, verify=False)
    return httpx.AsyncClient(
        mounts={"http://": plain}, limits=limits, cookies=_NoCookies(), **options
    )


@lru_cache(maxsize=1024)
def join_url(base: httpx.URL, path: str) -> httpx.URL:
    """Cached, since parsing a URL is a tenth of the cost of a call."""
    prefix, mark, query = base.raw_path.partition(b"?")
    return base.copy_with(raw_path=prefix.rstrip(b"/") + path.encode() + mark + query)


class _NoCookies(CookieJar):
    def extract_cookies(self, *_: object) -> None:
        pass
