import asyncio
import json
from contextlib import aclosing, nullcontext

import httpx
import pytest

from marsql_core.contracts.errors import (
    MarsqlError,
    Overloaded,
    Unavailable,
    error_classes,
    from_problem,
)
from marsql_core.http import service, streams
from marsql_core.http.clients import ServiceClient
from marsql_core.http.context import (
    ID_HEADER,
    TIMEOUT_HEADER,
    deadline_at,
    outgoing_headers,
    request_id,
)
from marsql_core.settings.sections import Limits
from tests.servers import free_port, serving

REFUSALS = []


@pytest.fixture
def service(monkeypatch):
    async def ready():
        raise Overloaded("Busy.")

    app = service.create_service("test", ready, Limits(service_body_bytes=100))

    @app.get("/v1/slow")
    async def slow():
        async def work(emit):
            await asyncio.sleep(0.2)
            raise ZeroDivisionError("private detail")

        return await streams.stream_events(work)

    @app.get("/v1/context")
    async def context():
        return outgoing_headers()

    @app.get("/v1/never")
    async def never():
        await asyncio.Event().wait()

    @app.get("/v1/flaky")
    async def flaky():
        if REFUSALS:
            raise REFUSALS.pop()

    monkeypatch.setattr(streams, "HEARTBEAT_S", 0.02)
    with serving(app) as url:
        yield url


@pytest.mark.parametrize("kind", list(error_classes(MarsqlError))[1:])
def test_every_error_crosses_http_as_itself(kind):
    error = from_problem(kind("Why.").problem())
    assert (type(error), str(error)) == (kind, "Why.")


def test_a_service_that_is_not_ready_says_why(service):
    reply = httpx.get(f"{service}/readyz")
    assert (reply.status_code, reply.json()["detail"]) == (503, "Busy.")


def test_a_quiet_stream_has_heartbeats_and_a_late_failure_is_an_event(service):
    text = httpx.get(f"{service}/v1/slow").text
    assert text.startswith(": heartbeat\n\n")
    assert 'event: error\ndata: {"title": "Internal Server Error"' in text
    assert "private detail" not in text


def test_a_body_of_unknown_length_is_limited_too(service):
    assert httpx.post(f"{service}/v1/slow", content=iter([b"x" * 60] * 2)).status_code == 413


async def test_a_client_names_the_server_that_is_down_but_not_its_password():
    port = free_port()
    with pytest.raises(Unavailable, match=f"at http://127.0.0.1:{port}.* cannot be reached"):
        await ServiceClient(f"http://me:secret@127.0.0.1:{port}").ready()


class Inner(ServiceClient):
    async def get(self, path):
        async with self._send(path) as reply:
            return await reply.aread()


async def test_a_deadline_and_an_id_follow_a_call_and_stop_it_there(service):
    request_id.set("abc")
    async with (
        aclosing(Inner(service)) as client,
        deadline_at(asyncio.get_running_loop().time() + 60),
    ):
        passed = json.loads(await client.get("/v1/context"))
    assert passed[ID_HEADER] == "abc"
    assert 30 < float(passed[TIMEOUT_HEADER]) <= 61

    async with httpx.AsyncClient(base_url=service) as http:
        reply = await http.get("/v1/never", headers={TIMEOUT_HEADER: "0.05"})
    assert (reply.status_code, reply.json()["code"]) == (504, "deadline_exceeded")


@pytest.mark.parametrize(("inner", "left"), [(True, 0), (False, 1)])
async def test_only_a_call_between_services_is_repeated_after_a_429(service, inner, left):
    REFUSALS[:] = [Overloaded("Busy."), Overloaded("Busy.", retry_after=7)]
    async with aclosing(Inner(service)) as client:
        client.inner = inner
        with nullcontext() if inner else pytest.raises(Overloaded) as refused:
            await client.get("/v1/flaky")
    assert len(REFUSALS) == left
    assert inner or refused.value.retry_after == 7


def test_an_unexpected_error_is_a_problem_that_hides_its_cause(service):
    REFUSALS[:] = [ZeroDivisionError("private detail")]
    reply = httpx.get(f"{service}/v1/flaky")
    assert (reply.status_code, reply.json()["code"]) == (500, "internal_error")
    assert "private" not in reply.text
