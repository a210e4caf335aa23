"""Audit records, and usage by day."""

from datetime import date, datetime
from typing import Literal, Protocol

from pydantic import JsonValue

from marsql_core.contracts.data import Data, Page, PageQuery
from marsql_core.contracts.results import Status
from marsql_core.contracts.users import Attribute

AuditedAction = Literal[
    "ask", "execute", "choose", "suggest", "feedback", "withdraw", "delete",
    "share", "unshare", "edit", "remove", "agent",
]  # fmt: skip


class SentQuery(Data):
    """SQL that was sent to the sandbox. An error's message is left out: it may quote a row."""

    sql: str
    status: Status | Literal["unfinished"] = "unfinished"
    code: str | None = None


class AuditRecord(Data):
    id: str
    created_at: datetime
    request_id: str | None
    key: str
    user: str | None
    attributes: dict[str, Attribute]
    action: AuditedAction
    database: str
    answer_id: str | None = None
    question: str | None = None
    evidence: str | None = None
    change: dict[str, JsonValue] = {}
    """The feedback that was given; or a confirmation as it was edited, or when it was removed."""
    outcome: str = "unfinished"
    """An Answer's or a Result's status, `ok`, a problem's code, or `cancelled`."""
    queries: list[SentQuery] = []
    """Each once, in the order in which they were first sent."""


class UsageQuery(PageQuery):
    key: str | None = None
    user: str | None = None
    since: date | None = None
    until: date | None = None
    """Both are days in UTC, and are included."""


class AuditQuery(UsageQuery):
    database: str | None = None


class DailyUsage(Data):
    day: date
    key: str
    user: str | None
    questions: int
    prompt_tokens: int
    completion_tokens: int


class Records(Protocol):
    async def audit(self, query: AuditQuery) -> Page[AuditRecord]: ...

    async def usage(self, query: UsageQuery) -> Page[DailyUsage]: ...
