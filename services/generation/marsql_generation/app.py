"""The generation agent over HTTP."""

from fastapi import FastAPI, Response

from marsql_core.contracts.ports import Generator, Rollout
from marsql_core.http.auth import Authenticator
from marsql_core.http.service import create_agent_service
from marsql_core.http.streams import Emit, stream_events
from marsql_core.settings.sections import Limits


def create_app(generator: Generator, limits: Limits, auth: Authenticator) -> FastAPI:
    app = create_agent_service("generation", generator, limits, auth)

    @app.post("/v1/generate", response_class=Response)
    async def generate(rollout: Rollout) -> Response:
        """Run one trajectory: an event for each `turn`, then the `trajectory`."""

        async def work(emit: Emit) -> None:
            emit("trajectory", await generator.generate(rollout, lambda turn: emit("turn", turn)))

        return await stream_events(work)

    return app
