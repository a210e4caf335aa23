import asyncio

import httpx
import pytest

from marsql_core import web
from marsql_core.clients import ServiceClient
from marsql_core.errors import MarsqlError, Overloaded, Unavailable, error_classes, from_problem
from marsql_core.settings import Limits
from tests.servers import free_port, serving


@pytest.fixture
def service(monkeypatch):
    async def ready():
        raise Overloaded("Busy.")

    app = web.create_service("test", ready, Limits(service_body_bytes=100))

    @app.get("/v1/slow")
    async def slow():
        async def work(emit):
            await asyncio.sleep(0.2)
            raise ZeroDivisionError("private detail")

        return await web.stream_events(work)

    monkeypatch.setattr(web.streams, "HEARTBEAT_S", 0.02)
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
