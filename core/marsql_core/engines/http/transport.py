"""Gets a request to a server that will answer it: failover, backoff and the bearer key."""

import asyncio
import itertools
import json
import random
import time
from asyncio import sleep
from collections.abc import AsyncGenerator, Awaitable, Mapping
from contextlib import aclosing
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property, partial
from typing import Any

import httpx

from marsql_core.contracts.errors import EngineUnavailable, Overloaded, SettingsError
from marsql_core.engines.http.health import HealthMonitor
from marsql_core.engines.http.replicas import Replica, ranked
from marsql_core.engines.http.responses import Response
from marsql_core.http.connections import http_client
from marsql_core.http.context import seconds_left
from marsql_core.settings.sections import EngineSettings

PROBE = [{"role": "user", "content": "Are you there?"}]
LAST_TRY_S = 1.0
"""The least time before the caller's deadline in which another try is begun."""


@dataclass(frozen=True, slots=True)
class RetryPolicy:
    """How often to try, and how many seconds to wait."""

    tries: int = 4
    tries_when_busy: int = 8
    first_pause: float = 0.5
    longest_pause: float = 30
    cooldown: float = 15
    """How long a replica that failed is passed over."""
    health_timeout: float = 10
    """For a connection, and for a request that generates nothing."""
    generation: float = 600

    @property
    def check_after(self) -> float:
        """How long calls wait, with nothing generated, before the server is checked."""
        return self.health_timeout / 5


class _AttemptFailed(Exception):
    """A failure that another replica, or a later try, may not meet."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class _Hung(_AttemptFailed):
    """It has used up a whole time-out, so the same replica is not tried again."""

    def __init__(self, replica: Replica) -> None:
        super().__init__(f"The engine at {replica.name} did not answer in time.")
        self.replica = replica


class _Busy(_AttemptFailed):
    """The server is up, and asks for fewer requests."""


class Transport:
    def __init__(self, settings: EngineSettings, retries: RetryPolicy) -> None:
        self._replicas = [Replica(str(url)) for url in settings.urls]
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else ""
        self._retries = retries
        self._model = ""
        self._monitors = {
            replica: HealthMonitor(
                replica,
                partial(self._answers, replica),
                partial(self._generates, replica),
                retries.check_after,
            )
            for replica in self._replicas
        }
        if not self._replicas:
            raise SettingsError("An engine on a server needs at least one address in `urls`.")
        # Left to httpx, this would be an error that quotes the key.
        if not (self._key.isascii() and self._key.isprintable()):
            raise SettingsError("The engine's `api_key` has a character that HTTP cannot carry.")

    def available_replicas(self) -> list[Replica]:
        """The replicas that are worth a call. With none, a caller fails at once."""
        if not (replicas := [replica for replica in self._replicas if not replica.down]):
            names = ", ".join(replica.name for replica in self._replicas)
            raise EngineUnavailable(f"The engine at {names} has stopped answering.")
        return replicas

    async def send(
        self,
        route: str,
        body: Mapping[str, Any] | None = None,
        affinity: str = "",
        *,
        retry: bool = True,
    ) -> Response:
        """The first response that trying again would not change, which may be a refusal."""
        replicas = self.available_replicas()
        for tries in itertools.count(1):
            failures: list[_AttemptFailed] = []
            async with aclosing(
                self._attempts(ranked(replicas, affinity), route, body)
            ) as attempts:
                async for attempt in attempts:
                    try:
                        return await attempt
                    except _AttemptFailed as failure:
                        failures.append(failure)
            late = [failure.replica for failure in failures if isinstance(failure, _Hung)]
            replicas = [each for each in replicas if not each.down and each not in late]
            pause = self._pause(tries, failures) if retry and replicas else None
            if pause is None:
                break
            await sleep(pause)
        causes = " ".join(map(str, failures))
        if all(isinstance(failure, _Busy) for failure in failures):
            raise Overloaded(f"{causes} Try later, or lower the engine's `max_concurrency`.")
        raise EngineUnavailable(f"{causes} Check that it runs, and the engine's `urls`.")

    async def _attempts(
        self, replicas: list[Replica], route: str, body: Mapping[str, Any] | None
    ) -> AsyncGenerator[Awaitable[Response], None]:
        """A POST generates, so it goes to one replica after another. A GET goes to all at once."""
        if body is not None:
            for replica in replicas:
                yield self._try(replica, route, body)
            return
        seconds = self._retries.health_timeout
        asked = [asyncio.create_task(self._exchange(r, route, None, seconds)) for r in replicas]
        try:
            for attempt in asyncio.as_completed(asked):
                yield attempt
        finally:
            for task in asked:
                task.cancel()
            await asyncio.gather(*asked, return_exceptions=True)

    async def _answers(self, replica: Replica) -> bool:
        """Any response will do. Some servers list their models only between calls."""
        try:
            await self._request(replica, "health", None, self._retries.health_timeout / 2)
        except _AttemptFailed as failure:
            return not isinstance(failure, _Hung)
        return True

    async def _generates(self, replica: Replica) -> bool:
        probe = {"model": self._model, "messages": PROBE, "max_tokens": 1}
        try:
            await self._exchange(replica, "chat/completions", probe, self._retries.health_timeout)
        except _AttemptFailed as failure:
            return isinstance(failure, _Busy)
        return True

    async def aclose(self) -> None:
        for monitor in self._monitors.values():
            monitor.cancel()
        if "_http" in vars(self):
            await self._http.aclose()
            del self._http

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        return http_client(headers={"Authorization": f"Bearer {self._key}"} if self._key else {})

    def _pause(self, tries: int, failures: list[_AttemptFailed]) -> float | None:
        """Seconds until the next round of the replicas; None to give up."""
        retries = self._retries
        busy = [failure for failure in failures if isinstance(failure, _Busy)]
        most_tries = retries.tries_when_busy if busy else retries.tries
        least = min(failure.retry_after for failure in busy or failures)
        if tries >= most_tries or least > retries.longest_pause:
            return None
        backoff = min(retries.first_pause * 2.0 ** (tries - 1), retries.longest_pause)
        # The jitter keeps the trajectories of a question from all coming back at once.
        pause = least + backoff * random.uniform(0.5, 1)
        # A deadline that passed during the pause would be blamed in place of the server.
        return pause if pause + LAST_TRY_S < seconds_left() else None

    async def _try(self, replica: Replica, route: str, body: Mapping[str, Any]) -> Response:
        retries, monitor, began = self._retries, self._monitors[replica], time.monotonic()
        self._model = body["model"]

        def silence_s() -> float:
            return time.monotonic() - max(began, replica.generated_at)

        call = asyncio.create_task(self._exchange(replica, route, body, retries.generation))
        replica.waiting += 1
        try:
            while not (await asyncio.wait([call], timeout=retries.check_after))[0]:
                # A wrong guess costs little only while another replica can take the call.
                spare = any(not each.cooling_down for each in self._replicas if each is not replica)
                is_lost = replica.frozen and silence_s() > replica.longest_silence_s
                if is_lost or (replica.hung and spare):
                    raise _Hung(replica)
                if silence_s() >= retries.check_after:
                    monitor.check(by_token=spare and silence_s() > retries.health_timeout)
            return call.result()
        except (_Hung, asyncio.CancelledError):
            if silence_s() > retries.health_timeout:
                monitor.check(by_token=True)
            raise
        finally:
            replica.waiting -= 1
            call.cancel()
            await asyncio.gather(call, return_exceptions=True)

    async def _exchange(
        self, replica: Replica, route: str, body: Mapping[str, Any] | None, seconds: float
    ) -> Response:
        began = time.monotonic()
        try:
            response = await self._request(replica, route, body, seconds)
        except _AttemptFailed as failure:
            if not isinstance(failure, _Busy):
                replica.cool_down(self._retries.cooldown)
                replica.log_health(str(failure))
            raise
        if body is not None:
            replica.generated(time.monotonic() - began)
        if not replica.hung:
            replica.log_health(None)
        return response

    async def _request(
        self, replica: Replica, route: str, body: Mapping[str, Any] | None, seconds: float
    ) -> Response:
        retries = self._retries
        server = f"The engine at {replica.name}"
        try:
            async with asyncio.timeout(seconds):
                reply = await self._http.request(
                    "GET" if body is None else "POST",
                    replica.url(route),
                    content=None if body is None else json.dumps(body, default=str),
                    headers={"Content-Type": "application/json"},
                    timeout=httpx.Timeout(None, connect=retries.health_timeout),
                )
        except (TimeoutError, httpx.TimeoutException):
            raise _Hung(replica) from None
        except httpx.HTTPError as error:
            cause = self._redact(str(error)) or type(error).__name__
            raise _AttemptFailed(f"{server} cannot be reached ({cause}).") from None

        # Some servers quote the key that they refuse.
        response = Response.of(server, reply.status_code, reply.text)
        if not response.ok:
            response = replace(response, text=self._redact(response.text))
        if response.status == 429:
            raise _Busy(str(response), _retry_after(reply.headers))
        if response.status == 408 or (response.status >= 500 and response.status != 501):
            raise _AttemptFailed(str(response), _retry_after(reply.headers))
        return response

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text


def _retry_after(headers: httpx.Headers) -> float:
    """The header is a number of seconds or a date; anything else asks for no wait."""
    value = headers.get("Retry-After", "")
    try:
        return max(0.0, float(value))
    except ValueError:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date else 0.0
