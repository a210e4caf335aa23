"""The public REST API."""

from contextlib import suppress

from fastapi import FastAPI, Security
from fastapi.security import HTTPBearer
from pydantic import ValidationError
from starlette.datastructures import Headers

from marsql_core.contracts.data import Data
from marsql_core.contracts.question_jobs import IDEMPOTENCY_HEADER
from marsql_core.http.auth import Authenticator, caller
from marsql_core.http.service import add_catalogue_routes, create_service
from marsql_core.settings.sections import Limits
from marsql_orchestrator.jobs import QuestionJobs
from marsql_orchestrator.metrics import counting_failures
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.page import add_page
from marsql_orchestrator.routes.asking import add_asking_routes
from marsql_orchestrator.routes.callers import add_caller_route
from marsql_orchestrator.routes.curation import add_curation_routes
from marsql_orchestrator.routes.evaluation import add_evaluation_routes
from marsql_orchestrator.routes.history import add_history_routes


class _Addressed(Data):
    database: str


def _database_in(body: bytes) -> str | None:
    """None unless it is one that the key may use: the route says what is wrong with any other."""
    with suppress(ValidationError):
        if body and caller.get().sees(name := _Addressed.model_validate_json(body).database):
            return name
    return None


def create_app(
    pipeline: Orchestrator, jobs: QuestionJobs, limits: Limits, auth: Authenticator
) -> FastAPI:
    def precheck(path: str, headers: Headers, body: bytes) -> None:
        if (
            path.startswith("/v1/ask") and IDEMPOTENCY_HEADER not in headers
        ):  # a retry needs no room
            with counting_failures():
                pipeline.admission.require_room(_database_in(body))

    app = create_service("orchestrator", pipeline.ready, limits, auth, precheck)
    # RequestMiddleware checks keys; this only tells OpenAPI of them.
    app.router.dependencies.append(Security(HTTPBearer(auto_error=False)))
    add_catalogue_routes(app, pipeline)
    add_caller_route(app, pipeline)
    add_asking_routes(app, pipeline, jobs)
    add_history_routes(app, pipeline)
    add_curation_routes(app, pipeline)
    add_evaluation_routes(app, pipeline, limits)
    add_page(app)
    return app
