"""The routes for past answers and their feedback."""

from typing import Annotated

from fastapi import FastAPI, Query
from pydantic import Field

from marsql_core.contracts.answers import Answer, Feedback, KeptFeedback
from marsql_core.contracts.data import Page, Request
from marsql_core.http.auth import caller
from marsql_core.settings.sections import Action
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.store import Owner


class Listing(Request):
    database: str | None = None
    conversation_id: str | None = None
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""


def owner_who_may(*actions: Action, database: str | None = None) -> Owner:
    """With no key, history is that of `api_key`, so it stays in sight once one is set."""
    who = caller.get()
    who.require(*actions, database=database)
    return Owner(who.id, who.key.databases) if who.id and who.key else Owner()


def add_history_routes(app: FastAPI, pipeline: Orchestrator) -> None:
    @app.get("/v1/answers")
    async def answers(listing: Annotated[Listing, Query()]) -> Page[Answer]:
        """The key's answers, newest first, without their rows and trajectories."""
        owner = owner_who_may("ask", "feedback", database=listing.database)
        before = int(listing.cursor) if listing.cursor else None
        only = listing.database, listing.conversation_id
        return await pipeline.history.answers(owner, listing.limit, before, *only)

    @app.get("/v1/answers/{id}")
    async def answer(id: str, include_trajectories: bool = False) -> Answer:
        kept = await pipeline.history.answer(owner_who_may("ask", "feedback"), id)
        return kept if include_trajectories else kept.replace(trajectories=None)

    @app.delete("/v1/answers/{id}", status_code=204)
    async def delete_answer(id: str) -> None:
        """Delete an answer, and what was learned from it."""
        await pipeline.history.delete(owner_who_may("ask", "feedback"), id)

    @app.post("/v1/answers/{id}/feedback")
    async def give_feedback(id: str, feedback: Feedback) -> KeptFeedback:
        """Call an answer right or wrong, or correct it. A later call replaces an earlier one."""
        return await pipeline.feedback(id, feedback, owner_who_may("feedback"))

    @app.delete("/v1/answers/{id}/feedback", status_code=204)
    async def withdraw_feedback(id: str) -> None:
        await pipeline.history.withdraw(owner_who_may("feedback"), id)
