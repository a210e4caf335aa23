"""A chat-completions server on loopback that answers as a test tells it to."""

import asyncio
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from marsql_core.engines.http import HttpEngine
from marsql_core.engines.http.transport import PROBE, RetryPolicy
from marsql_core.engines.port import Message, Sampling
from marsql_core.settings.sections import EngineSettings
from tests.servers import serving, wait_until

QUESTION = [Message("user", "How many?")]
HANG = object()
"""In place of a reply: say nothing until the client leaves."""


def reply(content="fine", *, message=(), choice=(), usage=(7, 2), **fields):
    message = {"content": content, **dict(message)}
    choice = {"message": message, "finish_reason": "stop", **dict(choice)}
    tokens = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return JSONResponse({"choices": [choice], "usage": tokens, **fields})


def refusal(status, message="no", headers=None):
    return JSONResponse({"error": {"message": message}}, status, headers)


def listing(*names):
    return JSONResponse({"data": [{"id": name} for name in names]})


class MockServer:
    """Gives its replies in turn, and the last for ever. A reply may be a function of the body."""

    def __init__(self, replies, models):
        self.replies, self.models = list(replies) or [reply()], models or listing("small")
        self.requests, self.bodies = [], []
        self.hanging = self.probes = 0
        self.probe_reply = reply()

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        self.requests.append(request)
        if request.method == "GET":
            await request.body()
            response = self.models
        elif (body := await request.json())["messages"] == PROBE:
            self.probes += 1
            response = self.probe_reply
        else:
            self.bodies.append(body)
            response = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
            if response is not HANG and not isinstance(response, Response):
                response = response(body)
        if response is HANG:
            self.hanging += 1
            await receive()
            self.hanging -= 1
        else:
            await response(scope, receive, send)


@contextmanager
def mock_server(*replies, models=None):
    server = MockServer(replies, models)
    with serving(server) as server.url:
        yield server


@asynccontextmanager
async def engine_on(*urls, retries=(), **settings):
    hasty = replace(RetryPolicy(first_pause=0.001), **dict(retries))
    engine = HttpEngine(EngineSettings(urls=list(urls), **settings), hasty)
    try:
        yield engine
    finally:
        await engine.aclose()


@asynccontextmanager
async def mocked(*replies, models=None, **settings):
    with mock_server(*replies, models=models) as server:
        async with engine_on(server.url, **settings) as engine:
            yield engine, server


async def ask(engine, messages=QUESTION, stop=(), affinity="", **sampling):
    return await engine.complete(messages, Sampling(**sampling), stop, affinity)


async def eventually(condition):
    await asyncio.to_thread(wait_until, condition)
