"""The HTTP form of each port."""

import asyncio
import json
import random
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TypeVar
from urllib.parse import quote

import httpx
from httpx_sse import EventSource, SSEError
from pydantic import HttpUrl, ValidationError

from marsql_core.contracts.answers import (
    Trajectory,
    Turn,
)
from marsql_core.contracts.data import Data, Page
from marsql_core.contracts.errors import (
    InputError,
    MarsqlError,
    Overloaded,
    Unavailable,
    from_problem,
)
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import (
    AgentSetup,
    CritiqueRequest,
    Critiques,
    Grounded,
    GroundingRequest,
    Pick,
    PickRequest,
    Readiness,
    Rollout,
    ScoreRequest,
    Scores,
    Summary,
    SummaryRequest,
)
from marsql_core.contracts.records import SentQuery
from marsql_core.contracts.results import Batch, BatchResults, Query, Result, SandboxQuery
from marsql_core.contracts.schema import Database, Schema
from marsql_core.contracts.values import ExampleRequest, FoundValues, ValueSearch
from marsql_core.http.connections import http_client, join_url
from marsql_core.http.context import outgoing_headers
from marsql_core.http.sent_queries import on_query
from marsql_core.settings.sections import is_sendable

D = TypeVar("D", bound=Data)

RETRY_PAUSES_S = (0.1, 0.3, 0.9)
CONNECT_S = 5.0
LONGEST_SILENCE_S = 35.0
"""The longest silence from a probe, or from a stream, which has a heartbeat every 10 s."""
LONGEST_WAIT_S = 3600.0
"""The longest wait for any other reply. Within a question, its deadline comes first."""


class ServiceClient:
    """Speaks to one marsql service, and raises its problem replies as our own errors."""

    service = "server"
    internal = True
    """It is called by another of our services, and not by a user."""

    def __init__(self, url: str, api_key: str | None = None) -> None:
        try:
            HttpUrl(url)
        except ValidationError:
            raise InputError("A server's URL looks like http://127.0.0.1:8400.") from None
        if api_key and not is_sendable(api_key):
            raise InputError("A key is printable ASCII with no spaces.")
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = http_client(base_url=url, headers=headers)
        self._where = f"The {self.service} at {self._http.base_url.copy_with(userinfo=b'')}"

    async def ready(self) -> list[str]:
        # With this header, even an empty one, the probe also tries our key.
        key = (
            {"Authorization": self._http.headers.get("Authorization", "")}
            if self.internal
            else None
        )
        async with self._send(
            "/readyz", None, key, silence_s=LONGEST_SILENCE_S, retry=False
        ) as reply:
            return Readiness.model_validate_json(await reply.aread()).problems

    async def aclose(self) -> None:
        await self._http.aclose()

    @asynccontextmanager
    async def _send(
        self,
        path: str,
        body: Data | None = None,
        headers: dict[str, str] | None = None,
        silence_s: float = LONGEST_WAIT_S,
        retry: bool = True,
        method: str | None = None,
    ) -> AsyncIterator[httpx.Response]:
        request = self._http.build_request(
            method or ("POST" if body else "GET"),
            join_url(self._http.base_url, path),
            content=body.model_dump_json(exclude_defaults=True) if body else None,
            headers=({"Content-Type": "application/json"} if body else {}) | (headers or {}),
            timeout=httpx.Timeout(silence_s, connect=CONNECT_S),
        )
        try:
            async with aclosing(
                await self._open(request, RETRY_PAUSES_S if retry else ())
            ) as reply:
                if reply.is_error:
                    raise await self._refusal(reply)
                yield reply
        except (ValidationError, json.JSONDecodeError, SSEError) as error:
            raise Unavailable(f"{self._where} does not answer as marsql does.") from error
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise Unavailable(f"{self._where} cannot be reached ({cause}).") from error

    async def _open(self, request: httpx.Request, pauses: Sequence[float]) -> httpx.Response:
        """Try again only before a reply has begun, so that no event is delivered twice.

        An internal service keeps no state, so a call that it dropped or had no room for is safe to
        repeat. A public call is repeated only if it was never sent.
        """
        unsent = (httpx.ConnectError, httpx.ConnectTimeout)
        dropped = (*unsent, httpx.NetworkError, httpx.RemoteProtocolError)
        for pause in pauses:
            request.headers.update(outgoing_headers())
            with suppress(*(dropped if self.internal else unsent)):
                reply = await self._http.send(request, stream=True)
                if reply.status_code != httpx.codes.TOO_MANY_REQUESTS or not self.internal:
                    return reply
                await reply.aclose()
            await asyncio.sleep(pause * random.uniform(0.5, 1.5))
        request.headers.update(outgoing_headers())
        return await self._http.send(request, stream=True)

    async def _refusal(self, reply: httpx.Response) -> MarsqlError:
        if self.internal and reply.status_code in (
            401,
            403,
        ):  # which is not the fault of our caller
            return Unavailable(f"{self._where} refuses this service's services.token.")
        if reply.headers.get("Content-Type") != "application/problem+json":
            return Unavailable(f"{self._where} answered HTTP {reply.status_code}.")
        error = from_problem(json.loads(await reply.aread()))
        if (
            isinstance(error, Overloaded)
            and (wait := reply.headers.get("Retry-After", "")).isdigit()
        ):
            error.retry_after = int(wait)
        return error

    async def _call(self, path: str, body: Data | None, reply_type: type[D]) -> D:
        async with self._send(path, body) as reply:
            return reply_type.model_validate_json(await reply.aread())

    async def _stream(
        self,
        path: str,
        body: Data,
        on_event: Callable[[str, str], None],
        last: str,
        kind: type[D],
        headers: dict[str, str] | None = None,
    ) -> D:
        """Pass on each server-sent event, and return the data of the one named `last`."""
        outcome = None
        async with self._send(path, body, headers, silence_s=LONGEST_SILENCE_S) as reply:
            async for event in EventSource(reply).aiter_sse():
                if event.event == "error":
                    raise from_problem(event.json())
                if event.event == last:
                    outcome = kind.model_validate_json(event.data)
                else:
                    on_event(event.event, event.data)
        if outcome is None:
            raise Unavailable(f"{self._where} ended its stream early.")
        return outcome


class CatalogueClient(ServiceClient):
    def __init__(self, url: str, api_key: str | None = None) -> None:
        super().__init__(url, api_key)
        self._schemas: dict[str, Schema] = {}

    async def databases(self) -> list[Database]:
        return (await self._call("/v1/databases", None, Page[Database])).items

    async def schema(self, database: str) -> Schema:
        known = self._schemas.get(database)
        headers = {"If-None-Match": f'"{known.version}"'} if known else None
        async with self._send(
            f"/v1/databases/{path_segment(database)}/schema", None, headers
        ) as reply:
            body = await reply.aread()
            if known is None or reply.status_code != httpx.codes.NOT_MODIFIED:
                known = self._schemas[database] = Schema.model_validate_json(body)
        return known

    async def execute(self, query: Query) -> Result:
        return await self._call("/v1/execute", query, Result)


class SandboxClient(CatalogueClient):
    service = "sandbox"

    async def execute_batch(self, queries: Sequence[SandboxQuery]) -> list[Result]:
        batch = Batch(queries=list(queries))
        return (await self._call("/v1/execute/batch", batch, BatchResults)).results

    async def find_values(self, search: ValueSearch) -> FoundValues:
        return await self._call("/v1/values", search, FoundValues)

    async def examples(self, request: ExampleRequest) -> Schema:
        return await self._call("/v1/examples", request, Schema)


class AgentClient(ServiceClient):
    async def setup(self, job: Job | None = None) -> AgentSetup:
        return await self._call(f"/v1/setup/{job}" if job else "/v1/setup", None, AgentSetup)


class GrounderClient(AgentClient):
    service = "grounding agent"

    async def ground(self, request: GroundingRequest) -> Grounded:
        return await self._call("/v1/ground", request, Grounded)


class GeneratorClient(AgentClient):
    service = "generation agent"

    async def generate(self, rollout: Rollout, on_turn: Callable[[Turn], None]) -> Trajectory:
        report = on_query.get()

        def on_event(name: str, data: str) -> None:
            if name == "turn":
                on_turn(Turn.model_validate_json(data))
            elif report:
                report(SentQuery.model_validate_json(data))

        path = "/v1/generate?audited=true" if report else "/v1/generate"
        return await self._stream(path, rollout, on_event, "trajectory", Trajectory)


class ValidatorClient(AgentClient):
    service = "validation agent"

    async def score(self, request: ScoreRequest) -> Scores:
        return await self._call("/v1/score", request, Scores)

    async def critique(self, request: CritiqueRequest) -> Critiques:
        return await self._call("/v1/critique", request, Critiques)

    async def pick(self, request: PickRequest) -> Pick:
        return await self._call("/v1/pick", request, Pick)

    async def summarise(self, request: SummaryRequest) -> Summary:
        return await self._call("/v1/summarise", request, Summary)


class ServedAgentsClient(ValidatorClient, GrounderClient):
    """The agents behind a server, as far as `marsql eval select` needs them."""

    service = "server"
    internal = False


def path_segment(name: str) -> str:
    return quote(name, safe="").replace(".", "%2E")  # or `..` would be a step up
