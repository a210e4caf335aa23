"""The grounding agent over HTTP."""

from fastapi import FastAPI

from marsql_core.ports import Grounded, Grounder, Task
from marsql_core.settings import Limits
from marsql_core.web import create_service


def create_app(grounder: Grounder, limits: Limits) -> FastAPI:
    app = create_service("grounding", grounder.ready, limits.service_body_bytes)

    @app.post("/v1/ground")
    async def ground(task: Task) -> Grounded:
        return await grounder.ground(task)

    return app
