"""The routes for curators, and for audit records and usage."""

from typing import Annotated, get_args

from fastapi import FastAPI, Query

from marsql_core.contracts.curation import (
    Confirmation,
    ConfirmationEdit,
    ConfirmationQuery,
    MissedQuestion,
    MissQuery,
)
from marsql_core.contracts.data import Page
from marsql_core.contracts.records import AuditQuery, AuditRecord, DailyUsage, UsageQuery
from marsql_core.settings.sections import Action
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.routes.callers import owner_who_may


def add_curation_routes(app: FastAPI, pipeline: Orchestrator) -> None:
    @app.get("/v1/confirmations")
    async def confirmations(query: Annotated[ConfirmationQuery, Query()]) -> Page[Confirmation]:
        """What every key has confirmed, last changed first. Each query is tried again."""
        curator = owner_who_may("curate", database=query.database)
        return await pipeline.curation.confirmations(query, curator)

    @app.put("/v1/confirmations/{id}")
    async def edit_confirmation(id: str, edit: ConfirmationEdit) -> Confirmation:
        """Change one or share it, or make one on the answer of this id. It is then in use."""
        curator = owner_who_may("curate")
        return await pipeline.curation.edit(id, edit, curator)

    @app.delete("/v1/confirmations/{id}", status_code=204)
    async def remove_confirmation(id: str) -> None:
        curator = owner_who_may("curate")
        await pipeline.curation.remove(id, curator)

    @app.get("/v1/misses")
    async def misses(query: Annotated[MissQuery, Query()]) -> Page[MissedQuestion]:
        """The questions that were marked wrong or had no answer, most frequent first."""
        curator = owner_who_may("curate", database=query.database)
        return await pipeline.curation.misses(query, curator)

    @app.get("/v1/audit")
    async def audit(query: Annotated[AuditQuery, Query()]) -> Page[AuditRecord]:
        """Who asked what, and which SQL ran, newest first. Another key's needs `curate`."""
        reader = owner_who_may(*get_args(Action), database=query.database)
        return await pipeline.ledger.audit(query, reader)

    @app.get("/v1/usage")
    async def usage(query: Annotated[UsageQuery, Query()]) -> Page[DailyUsage]:
        """Questions and tokens by day, key and user. Another key's needs `curate`."""
        return await pipeline.ledger.usage(query, owner_who_may(*get_args(Action)))
