"""The validation agent over HTTP."""

from fastapi import FastAPI

from marsql_core.contracts.ports import (
    CritiqueRequest,
    Critiques,
    Pick,
    PickRequest,
    ScoreRequest,
    Scores,
    Summary,
    SummaryRequest,
    Validator,
)
from marsql_core.http.auth import Authenticator
from marsql_core.http.service import create_agent_service
from marsql_core.settings.sections import Limits


def create_app(validator: Validator, limits: Limits, auth: Authenticator) -> FastAPI:
    app = create_agent_service("validation", validator, limits, auth)

    @app.post("/v1/score")
    async def score(request: ScoreRequest) -> Scores:
        return await validator.score(request)

    @app.post("/v1/critique")
    async def critique(request: CritiqueRequest) -> Critiques:
        return await validator.critique(request)

    @app.post("/v1/pick")
    async def pick(request: PickRequest) -> Pick:
        return await validator.pick(request)

    @app.post("/v1/summarise")
    async def summarise(request: SummaryRequest) -> Summary:
        return await validator.summarise(request)

    return app
