"""A curator's work: what was confirmed, whether it still runs, and what went wrong."""

import asyncio

from marsql_core.concurrency import all_of
from marsql_core.contracts.curation import (
    Confirmation,
    ConfirmationEdit,
    ConfirmationQuery,
    MissedQuestion,
    MissQuery,
)
from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import MarsqlError
from marsql_core.contracts.results import SandboxQuery
from marsql_core.settings.sections import Limits
from marsql_orchestrator import metrics
from marsql_orchestrator.history import History
from marsql_orchestrator.ledger import Ledger
from marsql_orchestrator.store.owners import OPERATOR, Owner

CHECK_S = 1.0
"""For one query to find its first row. A query that is wrong mostly fails before that."""
ALL_CHECKS_S = 10.0
CHECKS_AT_ONCE = 4
RECORDED = {"question", "evidence", "sql", "note", "tenant", "shared"}


class Curation:
    def __init__(self, history: History, ledger: Ledger, limits: Limits) -> None:
        self._history = history
        self._store = history.store
        self._ledger = ledger
        self._limits = limits

    async def confirmations(
        self, query: ConfirmationQuery, curator: Owner = OPERATOR
    ) -> Page[Confirmation]:
        page = await self._store.call(lambda store: store.curation.confirmations(curator, query))
        return page.replace(items=await self._checked(page.items))

    async def edit(
        self, confirmation_id: str, edit: ConfirmationEdit, curator: Owner = OPERATOR
    ) -> Confirmation:
        size = len(f"{edit.question or ''}{edit.evidence or ''}".encode())
        self._limits.enforce("question_bytes", size, "The question's size")
        database = await self._database(curator, confirmation_id)
        async with self._ledger.entry(
            curator, "edit", database, answer_id=confirmation_id
        ) as entry:
            if edit.sql:
                await self._history.require_it_runs(database, confirmation_id, edit.sql)
            edited = await self._store.call(
                lambda store: store.curation.edit(curator, confirmation_id, edit)
            )
            entry.change = edited.model_dump(include=RECORDED)
        metrics.CURATIONS.labels("edit").inc()
        [checked] = await self._checked([edited])
        return checked

    async def remove(self, confirmation_id: str, curator: Owner = OPERATOR) -> None:
        database = await self._database(curator, confirmation_id)
        async with self._ledger.entry(
            curator, "remove", database, answer_id=confirmation_id
        ) as entry:
            removed = await self._store.call(
                lambda store: store.curation.remove(curator, confirmation_id)
            )
            entry.change = removed.model_dump(include=RECORDED)
        metrics.CURATIONS.labels("remove").inc()

    async def misses(self, query: MissQuery, curator: Owner = OPERATOR) -> Page[MissedQuestion]:
        return await self._store.call(lambda store: store.curation.misses(curator, query))

    async def _database(self, curator: Owner, answer_id: str) -> str:
        return await self._store.call(lambda store: store.curation.database_of(curator, answer_id))

    async def _checked(self, confirmations: list[Confirmation]) -> list[Confirmation]:
        """A database that is down or slow leaves `runs` open, and does not hold up the list."""
        room = asyncio.Semaphore(CHECKS_AT_ONCE)

        async def check(each: Confirmation) -> Confirmation:
            seconds = min(CHECK_S, self._limits.max_query_timeout_s)
            query = SandboxQuery(
                database=each.database, sql=each.sql, mode="preview", max_rows=0, timeout_s=seconds
            )
            try:
                async with asyncio.timeout(ALL_CHECKS_S), room:
                    result = await self._history.run_as_asker(each.id, query)
            except (MarsqlError, TimeoutError):
                return each
            if result is None or result.status == "timeout":
                return each
            return each.replace(runs=result.ok, error=result.error)

        return await all_of(map(check, confirmations))
