"""The routes that every service has."""

import warnings
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any, Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, generate_latest
from pydantic.warnings import UnsupportedFieldAttributeWarning
from starlette.exceptions import HTTPException

from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import MarsqlError, Unauthorized, Unavailable
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import Agent, AgentSetup, Catalogue, Readiness
from marsql_core.contracts.schema import Database, Schema
from marsql_core.http.auth import OPEN, Authenticator, caller
from marsql_core.http.middleware import Precheck, RequestMiddleware
from marsql_core.http.problems import Problem, problem_reply
from marsql_core.settings.sections import Limits

_WITHHELD = "Something is down. Send a key that may use every database and row to see what."
READY = Gauge("marsql_ready", "1 if the last /readyz was 200, or else 0", ["service"])


def create_service(
    name: str,
    ready: Callable[[], Awaitable[list[str]]],
    limits: Limits,
    auth: Authenticator = OPEN,
    precheck: Precheck | None = None,
) -> FastAPI:
    # FastAPI causes this, and hides it only while a route is added. Our models are built later.
    warnings.filterwarnings("ignore", category=UnsupportedFieldAttributeWarning)
    problem: dict[str, Any] = {
        "description": "A refusal",
        "content": {"application/problem+json": {"schema": Problem.model_json_schema()}},
    }
    app = FastAPI(
        title=f"marsql {name}",
        version=version("marsql"),
        responses={"4XX": problem, "5XX": problem},
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.problems = []  # of the process, and not of the service's own work
    body_bytes = limits.body_bytes if name == "orchestrator" else limits.service_body_bytes
    app.add_middleware(RequestMiddleware, name, auth, body_bytes, limits.requests, precheck)
    for kind in (MarsqlError, RequestValidationError, HTTPException):
        app.add_exception_handler(kind, _refuse)

    @app.get("/healthz")
    async def healthz() -> dict[Literal["status"], Literal["ok"]]:
        """The process is alive."""
        return {"status": "ok"}

    @app.get("/readyz")
    async def readyz(request: Request) -> Readiness:
        """The service can do its work now, if perhaps without some part."""
        # A probe needs no key, but the causes name databases and hosts.
        asker = auth.identify(request.headers.get("Authorization", ""))
        if asker is None and "Authorization" in request.headers:
            raise Unauthorized("That key is not valid here.")
        trusted = asker is not None and not asker.restricted
        try:
            problems = await ready() + app.state.problems
        except MarsqlError as error:
            READY.labels(name).set(0)
            kind = type(error) if error.status == Unavailable.status else Unavailable
            raise kind(str(error) if trusted else _WITHHELD) from None
        READY.labels(name).set(1)
        if problems and not trusted:
            problems = [_WITHHELD]
        return Readiness(status="degraded" if problems else "ok", problems=problems)

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app


def create_agent_service(name: str, agent: Agent, limits: Limits, auth: Authenticator) -> FastAPI:
    app = create_service(name, agent.ready, limits, auth)

    @app.get("/v1/setup")
    async def setup() -> AgentSetup:
        return await agent.setup()

    @app.get("/v1/setup/{job}")
    async def setup_of(job: Job) -> AgentSetup:
        return await agent.setup(job)

    return app


def allow_origins(app: FastAPI, origins: list[str]) -> None:
    """Outside the check of keys: a browser sends none when it asks, and may read a refusal."""
    if origins:
        shown = ["ETag", "Location", "Preference-Applied", "Retry-After", "X-Request-ID"]
        app.add_middleware(
            CORSMiddleware, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=shown
        )


def add_catalogue_routes(app: FastAPI, catalogue: Catalogue) -> None:
    @app.get("/v1/databases")
    async def databases() -> Page[Database]:
        """The databases that the key may use."""
        return Page(items=[db for db in await catalogue.databases() if caller.get().sees(db.name)])

    @app.get("/v1/databases/{name:path}/schema", response_model=Schema)
    async def schema(name: str, request: Request) -> Response:
        caller.get().require("ask", "execute", database=name)
        described = await catalogue.schema(name)
        headers = {"ETag": f'"{described.version}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(described.model_dump_json(), media_type="application/json", headers=headers)


async def _refuse(_: Request, error: Exception) -> Response:
    return problem_reply(error)
