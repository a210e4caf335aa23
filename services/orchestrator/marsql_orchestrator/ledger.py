"""Who did what, for the audit; and what it cost, for usage and budgets."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

from marsql_core.contracts.data import Page, Tokens
from marsql_core.contracts.errors import (
    DeadlineExceeded,
    Forbidden,
    SettingsError,
    StoreUnavailable,
)
from marsql_core.contracts.records import (
    AuditedAction,
    AuditQuery,
    AuditRecord,
    DailyUsage,
    SentQuery,
    UsageQuery,
)
from marsql_core.http.context import request_id
from marsql_core.http.sent_queries import on_query
from marsql_core.settings.sections import AuditSettings
from marsql_orchestrator import metrics
from marsql_orchestrator.store import Owner, Store
from marsql_orchestrator.store.awaited import AwaitedStore
from marsql_orchestrator.store.owners import OPERATOR, decoded

Q = TypeVar("Q", bound=UsageQuery)

USES_A_MODEL = ("ask", "agent")
COUNTED = ("ok", "answered", "no_answer", "cancelled", DeadlineExceeded.code)
"""A question with any other outcome counts only if it spent tokens."""

log = logging.getLogger(__name__)


@dataclass
class Entry:
    """What becomes known of a request while it is served."""

    outcome: str = "ok"
    change: dict[str, Any] = field(default_factory=dict)
    spent: list[Tokens] = field(default_factory=list)
    queries: dict[str, SentQuery] = field(default_factory=dict)

    def add(self, query: SentQuery) -> None:
        if query.status != "unfinished" or query.sql not in self.queries:
            self.queries[query.sql] = query


class Ledger:
    def __init__(
        self,
        store: AwaitedStore | None = None,
        settings: AuditSettings | None = None,
        metrics_by_key: bool = False,
    ) -> None:
        """With no store it keeps nothing."""
        self._store = store
        self._settings = settings or AuditSettings()
        self._metrics_by_key = metrics_by_key
        self.is_auditing = self._settings.enabled and store is not None
        if self._settings.enabled and not store:
            log.warning("No audit records are kept, because store.enabled is false.")

    @asynccontextmanager
    async def entry(
        self,
        owner: Owner,
        action: AuditedAction,
        database: str,
        sql: str | None = None,
        **about: str | None,
    ) -> AsyncIterator[Entry]:
        """The record is written before the work, so that a crash leaves one, and again after it."""
        entry, record = Entry(), _record(owner, action, database, about)
        if sql is not None:
            entry.add(SentQuery(sql=sql))
        if not (self.is_auditing or action in USES_A_MODEL):
            yield entry
            return
        # Both writes go on if the caller hangs up, and the second must know of the first.
        opening = asyncio.ensure_future(self._open(owner, record, entry))
        reporting = on_query.set(entry.add if self.is_auditing else None)
        try:
            await asyncio.shield(opening)
            yield entry
        except BaseException as error:
            entry.outcome = metrics.outcome_of(error)
            raise
        finally:
            on_query.reset(reporting)
            await asyncio.shield(self._close(owner, record, entry, opening))

    async def audit(self, query: AuditQuery, reader: Owner = OPERATOR) -> Page[AuditRecord]:
        wanted = query if reader.curates else _own(query, reader, "curate")
        return await self._reading.call(lambda store: store.records.audit(reader, wanted))

    async def usage(self, query: UsageQuery, reader: Owner = OPERATOR) -> Page[DailyUsage]:
        """Usage is not kept by database or by tenant, so a restricted curator sees only its own."""
        sees_all = reader.curates and not reader.is_restricted
        wanted = query if sees_all else _own(query, reader, "curate all databases and tenants")
        return await self._reading.call(lambda store: store.records.usage(wanted))

    @property
    def _reading(self) -> AwaitedStore:
        if self._store is None:
            raise SettingsError("No records are kept, because store.enabled is false.")
        return self._store

    async def _open(self, owner: Owner, record: AuditRecord, entry: Entry) -> bool:
        """Whether a question was taken from a budget."""
        day = record.created_at.date()
        if self.is_auditing:
            begun = record.replace(queries=list(entry.queries.values()))
            await self._write(lambda store: store.records.write(owner, begun, day), None)
        if record.action in USES_A_MODEL and owner.budget.has_budget:
            return await self._write(lambda store: store.records.reserve_question(owner, day), None)
        return False

    async def _close(
        self, owner: Owner, record: AuditRecord, entry: Entry, opening: asyncio.Future[bool]
    ) -> None:
        await asyncio.wait([opening])
        reserved, tokens = not opening.exception() and opening.result(), Tokens.total(entry.spent)
        counts = record.action in USES_A_MODEL and (entry.outcome in COUNTED or tokens != Tokens())
        if counts and self._metrics_by_key:
            metrics.count_for_key(owner.id, tokens)
        ended = record.replace(
            outcome=entry.outcome, change=entry.change, queries=list(entry.queries.values())
        )
        kept, day = ended if self.is_auditing else None, record.created_at.date()
        if kept or counts or reserved:
            await self._write(
                lambda s: s.records.write(owner, kept, day, counts - reserved, tokens), kept
            )

    async def _write(self, work: Callable[[Store], None], record: AuditRecord | None) -> bool:
        """Whether it was written. A `record` that the store cannot take goes to the log."""
        if self._store is None:
            return False
        try:
            await self._store.call(work)
        except StoreUnavailable as error:
            if record:
                metrics.AUDIT_RECORDS.labels("logged").inc()
                fields = {"audit": record.model_dump(mode="json")}
                log.error("An audit record was not stored. %s", error, extra={"fields": fields})
            if self._settings.required:
                raise StoreUnavailable(
                    f"No audit record can be kept (audit.required). {error}"
                ) from None
            return False
        if record:
            metrics.AUDIT_RECORDS.labels("stored").inc()
        return True


def _record(
    owner: Owner, action: AuditedAction, database: str, about: dict[str, str | None]
) -> AuditRecord:
    return AuditRecord(
        id=uuid.uuid4().hex,
        created_at=datetime.now(UTC),
        request_id=request_id.get(),
        key=owner.id,
        user=owner.user or None,
        attributes=decoded(owner.attributes),
        action=action,
        database=database,
    ).replace(**about)


def _own(query: Q, reader: Owner, right: str) -> Q:
    if query.key and query.key != reader.id:
        raise Forbidden(f"The key {reader.id!r} may not {right}, so it reads only its own records.")
    return query.replace(key=reader.id)
