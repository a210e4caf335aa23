"""The grounding agent over HTTP."""

from fastapi import FastAPI

from marsql_core.ports import Grounded, Grounder, Task
from marsql_core.settings import Limits
from marsql_core.web import create_agent_service


def create_app(grounder: Grounder, limits: Limits) -> FastAPI:
    app = create_agent_service("grounding", grounder, limits)

    @app.post("/v1/ground")
    async def ground(task: Task) -> Grounded:
        return await grounder.ground(task)

    return app
