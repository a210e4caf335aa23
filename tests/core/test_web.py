import asyncio
import json
from contextlib import aclosing, nullcontext

import httpx
import pytest
from fastapi import Request

from marsql_core.contracts.answers import Feedback
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import (
    MarsqlError,
    Overloaded,
    Unavailable,
    error_classes,
    from_problem,
)
from marsql_core.http import clients, streams
from marsql_core.http.clients import ServiceClient
from marsql_core.http.context import (
    ID_HEADER,
    TIMEOUT_HEADER,
    deadline_at,
    outgoing_headers,
    request_id,
)
from marsql_core.http.public_client import PipelineClient
from marsql_core.http.service import create_service
from marsql_core.settings.sections import Limits
from tests.servers import free_port, serving

REFUSALS = []


@pytest.fixture
def service(monkeypatch):
    async def ready():
        raise Overloaded("Busy.")

    app = create_service("test", ready, Limits(service_body_bytes=100))

    @app.get("/v1/slow")
    async def slow():
        async def work(emit):
            await asyncio.sleep(0.2)
            raise ZeroDivisionError("private detail")

        return await streams.stream_events(work)

    @app.get("/v1/context")
    async def context():
        return outgoing_headers()

    @app.get("/v1/authorization")
    async def authorization(request: Request):
        return request.headers["Authorization"]

    @app.post("/v1/echo")
    async def echo(notice: Notice):
        return notice

    @app.post("/v1/echo/stream")
    async def echo_stream(notice: Notice):
        async def work(emit):
            emit("first", notice)
            emit("last", notice)

        return await streams.stream_events(work)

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


class RawClient(ServiceClient):
    async def get(self, path):
        async with self._send(path) as reply:
            return await reply.aread()

    async def events(self, path, body):
        earlier = []
        last = await self._stream(path, body, lambda _, data: earlier.append(data), "last", Notice)
        return [*map(Notice.model_validate_json, earlier), last]


async def test_a_deadline_and_an_id_follow_a_call_and_stop_it_there(service):
    request_id.set("abc")
    async with (
        aclosing(RawClient(service)) as client,
        deadline_at(asyncio.get_running_loop().time() + 60),
    ):
        passed = json.loads(await client.get("/v1/context"))
    assert passed[ID_HEADER] == "abc"
    assert 30 < float(passed[TIMEOUT_HEADER]) <= 61

    async with httpx.AsyncClient(base_url=service) as http:
        reply = await http.get("/v1/never", headers={TIMEOUT_HEADER: "0.05"})
    assert (reply.status_code, reply.json()["code"]) == (504, "deadline_exceeded")


async def test_a_password_in_the_url_is_sent_as_basic_authentication(service):
    async with aclosing(RawClient(service.replace("://", "://me:secret@"))) as client:
        assert json.loads(await client.get("/v1/authorization")) == "Basic bWU6c2VjcmV0"


@pytest.mark.parametrize("reply", [b"", b"This is not HTTP.\r\n\r\n"])
@pytest.mark.parametrize(("internal", "calls"), [(True, 2), (False, 1)])
async def test_only_a_call_between_services_is_repeated_once_it_was_sent(
    monkeypatch, reply, internal, calls
):
    monkeypatch.setattr(clients, "RETRY_PAUSES_S", [0])
    received = []

    async def hang_up(reader, writer):
        received.append(await reader.readuntil(b"}"))
        writer.write(reply)
        writer.close()

    async with await asyncio.start_server(hang_up, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with aclosing(PipelineClient(url)) as client:
            client.internal = internal
            with pytest.raises(Unavailable, match="the connection was dropped"):
                await client.feedback("abc", Feedback(correct=True))
    assert len(received) == calls


async def test_an_event_may_hold_any_line_break_and_a_reply_that_is_no_stream_is_refused(service):
    notice = Notice(code="c", message="a\nb\r\nc\u2028d\x85e")
    async with aclosing(RawClient(service)) as client:
        assert await client.events("/v1/echo/stream", notice) == [notice, notice]
        with pytest.raises(Unavailable, match="does not answer as marsql does"):
            await client.events("/v1/echo", notice)


@pytest.mark.parametrize(("internal", "left"), [(True, 0), (False, 1)])
async def test_only_a_call_between_services_is_repeated_after_a_429(service, internal, left):
    REFUSALS[:] = [Overloaded("Busy."), Overloaded("Busy.", retry_after=7)]
    async with aclosing(RawClient(service)) as client:
        client.internal = internal
        with nullcontext() if internal else pytest.raises(Overloaded) as refused:
            await client.get("/v1/flaky")
    assert len(REFUSALS) == left
    assert internal or refused.value.retry_after == 7


def test_an_unexpected_error_is_a_problem_that_hides_its_cause(service):
    REFUSALS[:] = [ZeroDivisionError("private detail")]
    reply = httpx.get(f"{service}/v1/flaky")
    assert (reply.status_code, reply.json()["code"]) == (500, "internal_error")
    assert "private" not in reply.text
