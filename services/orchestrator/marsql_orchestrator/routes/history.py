"""The routes for past answers and their feedback."""

from typing import Annotated

from fastapi import FastAPI, Query

from marsql_core.contracts import results
from marsql_core.contracts.answers import Answer, ChosenReading, Feedback, KeptFeedback
from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import UnknownAnswer
from marsql_core.contracts.ports import HistoryQuery
from marsql_core.http.auth import caller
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
        """One of the key's own; or one that was shared, with its query run for this reader."""
        owner, who = owner_who_may("ask", "feedback", "execute", user=user), caller.get()
        try:
            if who.may("ask", "feedback"):
                return await pipeline.history.answer(owner, id, include_trajectories)
        except UnknownAnswer:
            if not who.may("ask", "execute"):
                raise
        shared = await pipeline.history.shared_answer(owner, id)
        if shared.sql is None:
            return shared
        query = results.Query(database=shared.database, sql=shared.sql, user=who.acting_for(user))
        result = await pipeline.execute(query, owner)
        return shared.replace(result=result, warnings=shared.warnings + result.warnings)

    @app.put("/v1/answers/{id}/share", status_code=204)
    async def share(id: str, user: NamedUser) -> None:
        """Open its question and query, and none of its rows, to all who may read its database."""
        await pipeline.history.share(owner_who_may("ask", "feedback", user=user), id, True)

    @app.delete("/v1/answers/{id}/share", status_code=204)
    async def unshare(id: str, user: NamedUser) -> None:
        await pipeline.history.share(owner_who_may("ask", "feedback", user=user), id, False)

    @app.post("/v1/answers/{id}/choice")
    async def choose(id: str, chosen: ChosenReading, user: NamedUser) -> Answer:
        """Answer its `clarification`. The chosen query is run, and no model is called."""
        owner = owner_who_may("ask", user=user)
        if chosen.remember:
            caller.get().require("feedback")
        return await pipeline.history.choose(owner, id, chosen)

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
