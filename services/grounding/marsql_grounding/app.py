"""The grounding agent over HTTP."""

from fastapi import FastAPI

from marsql_core.contracts.ports import Grounded, Grounder, GroundingRequest
from marsql_core.http.auth import Authenticator
from marsql_core.http.service import create_agent_service
from marsql_core.settings.sections import Limits


def create_app(grounder: Grounder, limits: Limits, auth: Authenticator) -> FastAPI:
    app = create_agent_service("grounding", grounder, limits, auth)

    @app.post("/v1/ground")
    async def ground(request: GroundingRequest) -> Grounded:
        return await grounder.ground(request)

    return app
