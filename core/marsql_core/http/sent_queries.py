"""Tells whoever audits a request of every query that it causes, in whichever service."""

from collections.abc import Callable
from contextvars import ContextVar

from marsql_core.contracts.errors import LimitExceeded
from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.records import SentQuery
from marsql_core.contracts.results import Result, SandboxQuery

on_query: ContextVar[Callable[[SentQuery], None] | None] = ContextVar("on_query", default=None)


async def execute_reported(sandbox: Sandbox, query: SandboxQuery) -> Result:
    """It is reported before it runs too, since a trajectory may be cancelled while it does."""
    if (report := on_query.get()) is None:
        return await sandbox.execute(query)
    report(SentQuery(sql=query.sql))
    try:
        result = await sandbox.execute(query)
    except LimitExceeded as error:
        report(SentQuery(sql=query.sql, status="refused", code=error.code))
        raise
    report(SentQuery(sql=query.sql, status=result.status, code=result.error and result.error.code))
    return result
