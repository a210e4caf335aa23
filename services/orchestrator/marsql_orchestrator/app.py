"""The public REST API."""

from contextlib import suppress

from fastapi import FastAPI, Response, Security
from fastapi.security import HTTPBearer
from pydantic import ValidationError

from marsql_core.contracts.answers import Answer, Progress, Question, Started
from marsql_core.contracts.data import Data
from marsql_core.contracts.results import Query, Result
from marsql_core.http.auth import Authenticator, caller
from marsql_core.http.service import add_catalogue_routes, create_service
from marsql_core.http.streams import Emit, stream_events
from marsql_core.settings.sections import Limits
from marsql_orchestrator.evaluation_routes import add_evaluation_routes
from marsql_orchestrator.history_routes import add_history_routes, owner_who_may
from marsql_orchestrator.metrics import counting_failures
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.page import add_page


class _Addressed(Data):
    database: str


def _database_in(body: bytes) -> str | None:
    """None unless it is one that the key may use: the route says what is wrong with any other."""
    with suppress(ValidationError):
        if body and caller.get().sees(name := _Addressed.model_validate_json(body).database):
            return name
    return None


def create_app(pipeline: Orchestrator, limits: Limits, auth: Authenticator) -> FastAPI:
    def precheck(path: str, body: bytes) -> None:
        if path.startswith("/v1/ask"):
            with counting_failures():
                pipeline.admission.require_room(_database_in(body))

    app = create_service("orchestrator", pipeline.ready, limits, auth, precheck)
    # RequestMiddleware checks keys; this only tells OpenAPI of them.
    app.router.dependencies.append(Security(HTTPBearer(auto_error=False)))
    add_catalogue_routes(app, pipeline)
    add_history_routes(app, pipeline)
    add_evaluation_routes(app, pipeline, limits)
    add_page(app)

    @app.post("/v1/ask")
    async def ask(question: Question) -> Answer:
        """Answer a question with SQL that has been run and checked."""
        question = caller.get().permitted(question, "ask")
        return await pipeline.ask(question, owner=owner_who_may("ask", database=question.database))

    @app.post(
        "/v1/ask/stream",
        response_class=Response,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def ask_stream(question: Question) -> Response:
        """The same, as server-sent events: `started`, `progress`, then `answer` or `error`."""
        question = caller.get().permitted(question, "ask")
        owner = owner_who_may("ask", database=question.database)

        async def work(emit: Emit) -> None:
            def listener(event: Started | Progress) -> None:
                emit("started" if isinstance(event, Started) else "progress", event)

            emit("answer", await pipeline.ask(question, listener, owner))

        return await stream_events(work)

    @app.post("/v1/execute")
    async def execute(query: Query) -> Result:
        """Run one read-only query. A query that fails is a Result too, with HTTP 200."""
        return await pipeline.execute(caller.get().permitted(query, "execute"))

    return app
