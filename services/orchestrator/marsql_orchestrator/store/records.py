"""The store's queries about audit records, usage and budgets."""

import math
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from marsql_core.contracts.data import Page, Tokens
from marsql_core.contracts.errors import BudgetExceeded
from marsql_core.contracts.records import AuditQuery, AuditRecord, DailyUsage, UsageQuery
from marsql_core.settings.sections import AuditSettings
from marsql_orchestrator.store.columns import matching, newest_first, storable
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.owners import Owner
from marsql_orchestrator.store.tables import audit, usage

NO_TOKENS = Tokens()


class RecordStore:
    def __init__(self, connector: Connector, settings: AuditSettings) -> None:
        self._connector = connector
        self._settings = settings
        self._insert = sqlite.insert if connector.is_file else postgresql.insert

    def reserve_question(self, owner: Owner, day: date) -> None:
        """Count it before it is answered, so that questions asked at once cannot pass a budget."""
        spent = sa.select(
            sa.func.sum(usage.c.questions).label("questions"),
            sa.func.sum(usage.c.prompt_tokens + usage.c.completion_tokens).label("tokens"),
        ).where(usage.c.day == day, usage.c.owner == owner.id)
        scopes = {"daily": spent}
        if owner.user:
            scopes["user_daily"] = spent.where(usage.c.user_id == owner.user)
        with self._connector.transaction(alone=True) as connection:
            for scope, query in scopes.items():
                for what, amount in connection.execute(query).one()._asdict().items():
                    most = getattr(owner.budget, setting := f"{scope}_{what}")
                    if most is not None and (amount or 0) >= most:
                        raise _over_budget(f"{most:,} {what}", f"keys.{owner.id}.{setting}", day)
            connection.execute(self._count(owner, day, 1, NO_TOKENS))

    def write(
        self,
        owner: Owner,
        record: AuditRecord | None,
        day: date,
        questions: int = 0,
        tokens: Tokens = NO_TOKENS,
    ) -> None:
        """A record replaces the one of its id; questions and tokens add to those of the day."""
        with self._connector.transaction() as connection:
            if record:
                row = record.model_dump(include={"id", "created_at"}) | owner.columns
                row |= {"database": storable(record.database), "record": record.model_dump_json()}
                insert = self._insert(audit).values(row)
                changes = {"record": insert.excluded.record}
                connection.execute(
                    insert.on_conflict_do_update(index_elements=["id"], set_=changes)
                )
            if questions or tokens != NO_TOKENS:
                connection.execute(self._count(owner, day, questions, tokens))

    def audit(self, reader: Owner, wanted: AuditQuery) -> Page[AuditRecord]:
        query = sa.select(audit.c.serial, audit.c.record).where(
            reader.reaches(audit),
            *matching(audit, owner=wanted.key, user_id=wanted.user, database=wanted.database),
        )
        if wanted.since:
            query = query.where(audit.c.created_at >= datetime.combine(wanted.since, time.min, UTC))
        if wanted.until:
            query = query.where(audit.c.created_at <= datetime.combine(wanted.until, time.max, UTC))
        return newest_first(
            self._connector, query, wanted, lambda row: AuditRecord.model_validate_json(row.record)
        )

    def usage(self, wanted: UsageQuery) -> Page[DailyUsage]:
        query = usage.select().where(
            usage.c.day.between(wanted.since or date.min, wanted.until or date.max),
            *matching(usage, owner=wanted.key, user_id=wanted.user),
        )
        return newest_first(self._connector, query, wanted, _daily_usage)

    def expire(self) -> None:
        if days := self._settings.retention_days:
            oldest = datetime.now(UTC) - timedelta(days=days)
            self._connector.in_batches(audit.delete(), audit.c.created_at < oldest)
            self._connector.in_batches(usage.delete(), usage.c.day < oldest.date())

    def _count(self, owner: Owner, day: date, questions: int, tokens: Tokens) -> sa.Executable:
        whose = {"day": day, "owner": owner.id, "user_id": owner.user}
        amounts = {"questions": questions} | tokens.model_dump(exclude={"cached_tokens"})
        return (
            self._insert(usage)
            .values(whose | amounts)
            .on_conflict_do_update(
                index_elements=list(whose),
                set_={name: usage.c[name] + amount for name, amount in amounts.items()},
            )
        )


def _daily_usage(row: Any) -> DailyUsage:
    return DailyUsage(**row._asdict(), key=row.owner, user=row.user_id or None)


def _over_budget(amount: str, setting: str, day: date) -> BudgetExceeded:
    left = datetime.combine(day + timedelta(days=1), time.min, UTC) - datetime.now(UTC)
    return BudgetExceeded(
        f"The day's budget of {amount} is spent ({setting}). The next begins at 00:00 UTC.",
        retry_after=max(1, math.ceil(left.total_seconds())),
    )
