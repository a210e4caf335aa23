"""Statements on a Trino cluster, by way of the requests of Trino's own client."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import requests
from trino import auth, exceptions
from trino.client import ClientSession, TrinoRequest, TrinoStatus

from marsql_sandbox.databases.trino import errors
from marsql_sandbox.databases.trino.address import TrinoAddress
from marsql_sandbox.worker import server
from marsql_sandbox.worker.wire import DataSource, OutOfTime, Unreadable

REPLY_S = 30.0
POLL_S = 0.25
"""The longest that the server holds a request open, so that a deadline is not slept through."""
_ENDED = ("FINISHED", "FAILED")


class TrinoClient:
    def __init__(self, source: DataSource, timezone: str, most_scanned: int) -> None:
        self._source = source
        try:
            self.address = address = TrinoAddress.of(source.address)
        except ValueError as error:
            raise Unreadable(str(error)) from None
        self._timezone = timezone
        self._most_scanned = most_scanned
        self._http = requests.Session()
        self._http.verify, self._http.trust_env = address.verify, False
        if address.token:
            auth.JWTAuthentication(address.token).set_http_session(self._http)
        elif address.password:
            auth.BasicAuthentication(address.user, address.password).set_http_session(self._http)

    @contextmanager
    def statement(self, sql: str, deadline: float) -> Iterator[Iterator[TrinoStatus]]:
        """Its pages. One that is left before its last is cancelled on the cluster."""
        # The cluster holds to these by itself, should this process die.
        limits = {
            "query_max_run_time": f"{math.ceil(server.seconds_left(deadline)) + 1}s",
            "query_max_scan_physical_bytes": f"{self._most_scanned}B",
        }
        request = self._request(limits)

        def pages() -> Iterator[TrinoStatus]:
            yield request.process(request.post(sql))
            request.max_attempts = 3  # a page may be asked for again
            while request.next_uri:
                wait_ms = math.ceil(1000 * min(POLL_S, server.seconds_left(deadline)))
                yield request.process(request.get(f"{request.next_uri}?maxWait={wait_ms}ms"))

        try:
            with self._translating():
                yield pages()
                if time.monotonic() > deadline:
                    raise OutOfTime
        finally:
            if request.next_uri:
                with suppress(requests.RequestException):
                    request.delete(request.next_uri)

    def call(self, method: str, path: str) -> Any:
        """A route of the coordinator's, which waits in no queue. None if we may not use it."""
        request = self._request({})
        with self._translating():
            reply = self._http.request(method, request.get_url(path), timeout=server.CONNECT_S)
            if reply.status_code in (204, 403, 404):
                return None
            if not reply.ok:
                request.raise_response_error(reply)
            return reply.json()

    def cancel(self, session: object) -> None:
        for query in self.call("GET", "/v1/query") or ():
            if query["session"].get("source") == session and query["state"] not in _ENDED:
                self.call("DELETE", f"/v1/query/{query['queryId']}")

    def close(self) -> None:
        self._http.close()

    def _request(self, properties: dict[str, str]) -> TrinoRequest:
        """With a session of its own, so that nothing of one statement reaches the next."""
        address = self.address
        session = ClientSession(
            address.user,  # empty with a token, which names its user
            catalog=address.catalog,
            schema=address.schema,
            source=server.SESSION,
            properties=properties,
            timezone=self._timezone,
        )
        return TrinoRequest(
            address.host,
            address.port,
            session,
            self._http,
            address.scheme,
            max_attempts=1,  # a statement that is sent again is billed again
            request_timeout=(server.CONNECT_S, REPLY_S),
        )

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except exceptions.TrinoQueryError as error:
            raise errors.meaning(error) from None
        except (exceptions.HttpError, exceptions.Error, OSError) as error:
            said = server.masked(error, self._source)[: errors.LONGEST_MESSAGE]
            if said.startswith("error 401"):
                raise Unreadable("it does not accept that password or token") from None
            raise Unreadable(f"the connection was lost or refused ({said})") from None
