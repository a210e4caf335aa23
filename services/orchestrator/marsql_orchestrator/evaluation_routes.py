"""Private routes for `marsql eval`, which may run far from the agents that it measures."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import APIRouter, FastAPI, Query

from marsql_core.contracts.choices import Method
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.ports import (
    AgentSetup,
    Grounded,
    GroundingRequest,
    Pick,
    PickRequest,
    ScoreRequest,
    Scores,
    Setup,
    Task,
)
from marsql_core.http.auth import caller
from marsql_core.settings.sections import Limits
from marsql_orchestrator.deadline import Deadline, Until
from marsql_orchestrator.orchestrator import Orchestrator


def add_evaluation_routes(app: FastAPI, pipeline: Orchestrator, limits: Limits) -> None:
    routes, admission = APIRouter(include_in_schema=False), pipeline.admission

    @asynccontextmanager
    async def admitted(task: Task, candidates: int = 0) -> AsyncIterator[Task]:
        """A call to an agent needs the right, the room and the limits that a question does."""
        task = caller.get().permitted(task, "ask")
        limits.enforce("question_bytes", len(task.question.encode()), "The question's size")
        limits.enforce("max_trajectories", candidates, "The number of candidates")
        deadline = Deadline(limits.max_question_timeout_s)
        with admission.arrival(task.database), admission.place():
            try:
                async with admission.turn(deadline), deadline.allow(Until.ANSWER):
                    yield task
            except TimeoutError:
                raise deadline.exceeded("the agent did not answer") from None

    @routes.get("/v1/setup")
    async def setup(method: Annotated[Method, Query()]) -> Setup:
        caller.get().require("ask")
        return await pipeline.setup(method)

    @routes.get("/v1/setup/{job}")
    async def setup_of(job: Job) -> AgentSetup:
        caller.get().require("ask")
        return await pipeline.setup_of(job)

    @routes.post("/v1/ground")
    async def ground(request: GroundingRequest) -> Grounded:
        async with admitted(request.task) as task:
            return await pipeline.agents.grounder.ground(request.replace(task=task))

    @routes.post("/v1/score")
    async def score(request: ScoreRequest) -> Scores:
        async with admitted(request.task, len(request.trajectories)):
            return await pipeline.agents.validator.score(request)

    @routes.post("/v1/pick")
    async def pick(request: PickRequest) -> Pick:
        async with admitted(request.task, len(request.rivals)):
            return await pipeline.agents.validator.pick(request)

    app.include_router(routes)
