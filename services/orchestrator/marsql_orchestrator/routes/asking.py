"""The routes that ask a question or run a query, at once or as a job."""

import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import FastAPI, Header, Response

from marsql_core.contracts.answers import Answer, Progress, Question, Started, Suggestion
from marsql_core.contracts.data import Page
from marsql_core.contracts.question_jobs import QuestionJob, checked_idempotency_key
from marsql_core.contracts.results import Query, Result
from marsql_core.http.auth import caller
from marsql_core.http.streams import Emit, stream_events
from marsql_orchestrator.jobs import QuestionJobs
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.routes.callers import NamedUser, owner_who_may
from marsql_orchestrator.store import Owner

IdempotencyKey = Annotated[
    str | None, Header(description="A retry with the same one gets the first request's answer.")
]
Prefer = Annotated[list[str] | None, Header(description="`respond-async` replies 202 with a job.")]

_RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)
_POLL_AGAIN = {"Retry-After": "1"}


def add_asking_routes(app: FastAPI, pipeline: Orchestrator, jobs: QuestionJobs) -> None:
    @app.post("/v1/ask", response_model=Answer, responses={202: {"model": QuestionJob}})
    async def ask(
        question: Question, prefer: Prefer = None, idempotency_key: IdempotencyKey = None
    ) -> Answer | Response:
        """Answer a question with SQL that has been run and checked."""
        question, owner, key = _permitted(question, idempotency_key)
        if pipeline.keeps_history and any(map(_RESPOND_ASYNC.search, prefer or ())):
            return _accepted(await jobs.submit(question, owner, key), owner)
        return await jobs.ask(question, None, owner, key)

    @app.post(
        "/v1/ask/stream",
        response_class=Response,
        responses={200: {"content": {"text/event-stream": {}}}},
    )
    async def ask_stream(question: Question, idempotency_key: IdempotencyKey = None) -> Response:
        """The same, as server-sent events: `started`, `progress`, then `answer` or `error`."""
        question, owner, key = _permitted(question, idempotency_key)

        async def work(emit: Emit) -> None:
            def listener(event: Started | Progress) -> None:
                emit("started" if isinstance(event, Started) else "progress", event)

            emit("answer", await jobs.ask(question, listener, owner, key))

        return await stream_events(work)

    @app.get("/v1/jobs/{id}")
    async def job(id: str, response: Response, user: NamedUser) -> QuestionJob:
        """A question that was asked with `Prefer: respond-async`, on any replica."""
        found = await jobs.job(owner_who_may("ask", user=user), id)
        if found.status == "running":
            response.headers.update(_POLL_AGAIN)
        return found

    @app.delete("/v1/jobs/{id}")
    async def cancel_job(id: str, user: NamedUser) -> QuestionJob:
        """Cancel it. One that has ended stays as it is."""
        return await jobs.cancel(owner_who_may("ask", user=user), id)

    @app.get("/v1/databases/{name:path}/suggestions")
    async def suggestions(name: str, user: NamedUser) -> Page[Suggestion]:
        """A few questions to start with, each with a query that has run for this caller."""
        owner = owner_who_may("ask", database=name, user=user)
        return await pipeline.suggestions(name, caller.get().acting_for(user), owner)

    @app.post("/v1/execute")
    async def execute(query: Query) -> Result:
        """Run one read-only query. A query that fails is a Result too, with HTTP 200."""
        owner = owner_who_may("execute", user=query.user)
        return await pipeline.execute(caller.get().permitted(query, "execute"), owner)


def _permitted(question: Question, key: str | None) -> tuple[Question, Owner, str | None]:
    owner = owner_who_may("ask", user=question.user)
    question = caller.get().permitted(question, "ask")
    return question, owner, None if key is None else checked_idempotency_key(key)


def _accepted(job: QuestionJob, owner: Owner) -> Response:
    whose = f"?{urlencode({'user': owner.user})}" if owner.user else ""
    headers = {"Location": f"/v1/jobs/{job.id}{whose}", "Preference-Applied": "respond-async"}
    return Response(job.model_dump_json(), 202, headers | _POLL_AGAIN, "application/json")
