"""The generation agent over HTTP."""

from fastapi import FastAPI, Response

from marsql_core.engines.port import ModelInfo
from marsql_core.ports import Generator, Rollout
from marsql_core.settings import Limits
from marsql_core.web import Emit, create_service, stream_events


def create_app(generator: Generator, limits: Limits) -> FastAPI:
    app = create_service("generation", generator.ready, limits.service_body_bytes)

    @app.get("/v1/model")
    async def model() -> ModelInfo:
        return await generator.model()

    @app.post("/v1/generate", response_class=Response)
    async def generate(rollout: Rollout) -> Response:
        """Run one trajectory: an event for each `turn`, then the `trajectory`."""

        async def work(emit: Emit) -> None:
            emit("trajectory", await generator.generate(rollout, lambda turn: emit("turn", turn)))

        return await stream_events(work)

    return app
