"""The generation agent over HTTP."""

from fastapi import FastAPI, Response

from marsql_core.contracts.ports import Generator, Rollout
from marsql_core.http.auth import Authenticator
from marsql_core.http.sent_queries import on_query
from marsql_core.http.service import create_agent_service
from marsql_core.http.streams import Emit, stream_events
from marsql_core.settings.sections import Limits


def create_app(generator: Generator, limits: Limits, auth: Authenticator) -> FastAPI:
    app = create_agent_service("generation", generator, limits, auth)

    @app.post("/v1/generate", response_class=Response)
    async def generate(rollout: Rollout, audited: bool = False) -> Response:
        """Run one trajectory: an event for each `turn`, then the `trajectory`.

        If it is `audited`, there is also an event as each `query` begins and ends.
        """

        async def work(emit: Emit) -> None:
            if audited:
                on_query.set(lambda query: emit("query", query))
            emit("trajectory", await generator.generate(rollout, lambda turn: emit("turn", turn)))

        return await stream_events(work)

    return app
