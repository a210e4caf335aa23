"""The routes for past answers and their feedback."""

from typing import Annotated

from fastapi import FastAPI, Query

from marsql_core.contracts.answers import Answer, Feedback, KeptFeedback
from marsql_core.contracts.data import Page
from marsql_core.contracts.ports import HistoryQuery
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.routes.callers import NamedUser, Whose, owner_who_may


class Listing(HistoryQuery, Whose):
    pass


def add_history_routes(app: FastAPI, pipeline: Orchestrator) -> None:
    @app.get("/v1/answers")
    async def answers(listing: Annotated[Listing, Query()]) -> Page[Answer]:
        """The key's answers, or its user's, newest first, without their rows and trajectories."""
        owner = owner_who_may("ask", "feedback", database=listing.database, user=listing.as_user())
        return await pipeline.history.answers(owner, listing)

    @app.get("/v1/answers/{id}")
    async def answer(id: str, user: NamedUser, include_trajectories: bool = False) -> Answer:
        owner = owner_who_may("ask", "feedback", user=user)
        return await pipeline.history.answer(owner, id, include_trajectories)

    @app.delete("/v1/answers/{id}", status_code=204)
    async def delete_answer(id: str, user: NamedUser) -> None:
        """Delete an answer, and what was learned from it."""
        await pipeline.history.delete(owner_who_may("ask", "feedback", user=user), id)

    @app.post("/v1/answers/{id}/feedback")
    async def give_feedback(id: str, feedback: Feedback, user: NamedUser) -> KeptFeedback:
        """Call an answer right or wrong, or correct it. A later call replaces an earlier one."""
        return await pipeline.feedback(id, feedback, owner_who_may("feedback", user=user))

    @app.delete("/v1/answers/{id}/feedback", status_code=204)
    async def withdraw_feedback(id: str, user: NamedUser) -> None:
        await pipeline.history.withdraw(owner_who_may("feedback", user=user), id)
