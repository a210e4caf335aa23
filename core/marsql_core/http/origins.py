"""The HTTP form of `Origins`."""

import asyncio

from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.origins import Origin, OriginQuery
from marsql_core.http.clients import CONNECT_S, ServiceClient

RENEWAL_S = 1.0


class OriginsClient(ServiceClient):
    service = "sandbox"

    def __init__(self, url: str, api_key: str | None = None) -> None:
        super().__init__(url, api_key)
        self._known: dict[str, Origin] = {}

    async def origin(self, database: str) -> Origin:
        """Asked each time, since the sandbox may be restarted on another file of the same name.

        While it is down, its last reply holds.
        """
        known = self._known.get(database)
        try:
            async with asyncio.timeout(RENEWAL_S if known else CONNECT_S):
                origin = await self._call("/v1/origin", OriginQuery(database=database), Origin)
        except (Unavailable, TimeoutError) as error:
            if known:
                return known
            raise Unavailable(str(error) or f"{self._where} does not answer.") from error
        if origin.location:
            self._known[database] = origin
        return origin
