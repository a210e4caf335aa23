"""The generation agent over HTTP."""

from fastapi import FastAPI, Response

from marsql_core.ports import Generator, Rollout
from marsql_core.settings import Limits
from marsql_core.web import Emit, Gate, create_agent_service, stream_events


def create_app(generator: Generator, limits: Limits, gate: Gate) -> FastAPI:
    app = create_agent_service("generation", generator, limits, gate)

    @app.post("/v1/generate", response_class=Response)
    async def generate(rollout: Rollout) -> Response:
        """Run one trajectory: an event for each `turn`, then the `trajectory`."""

        async def work(emit: Emit) -> None:
            emit("trajectory", await generator.generate(rollout, lambda turn: emit("turn", turn)))

        return await stream_events(work)

    return app
