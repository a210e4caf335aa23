"""Private routes for `marsql eval`, which may run far from the agents that it measures."""

from collections.abc import Awaitable, Callable
from typing import Annotated, TypeVar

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
from marsql_orchestrator.routes.callers import owner_who_may

R = TypeVar("R", Grounded, Scores, Pick)


def add_evaluation_routes(app: FastAPI, pipeline: Orchestrator, limits: Limits) -> None:
    routes, admission = APIRouter(include_in_schema=False), pipeline.admission

    async def admitted(task: Task, call: Callable[[Task], Awaitable[R]], candidates: int = 0) -> R:
        """A call to an agent needs the right, the room and the budget that a question does."""
        owner = owner_who_may("ask", user=task.user)
        task = caller.get().permitted(task, "ask")
        limits.enforce("question_bytes", len(task.question.encode()), "The question's size")
        limits.enforce("max_trajectories", candidates, "The number of candidates")
        limits.enforce_on_user(task.user)
        deadline = Deadline(limits.max_question_timeout_s)
        with admission.arrival(task.database), admission.place():
            async with pipeline.ledger.entry(
                owner, "agent", task.database, question=task.question
            ) as entry:
                try:
                    async with admission.turn(deadline), deadline.allow(Until.ANSWER):
                        reply = await call(task)
                except TimeoutError:
                    raise deadline.exceeded("the agent did not answer") from None
                entry.spent.append(reply.usage)
        return reply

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
        grounder = pipeline.agents.grounder
        return await admitted(
            request.task, lambda task: grounder.ground(request.replace(task=task))
        )

    @routes.post("/v1/score")
    async def score(request: ScoreRequest) -> Scores:
        validator, count = pipeline.agents.validator, len(request.trajectories)
        return await admitted(request.task, lambda _: validator.score(request), count)

    @routes.post("/v1/pick")
    async def pick(request: PickRequest) -> Pick:
        validator, count = pipeline.agents.validator, len(request.rivals)
        return await admitted(request.task, lambda _: validator.pick(request), count)

    app.include_router(routes)
