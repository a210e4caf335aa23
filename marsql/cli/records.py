"""`marsql audit` and `marsql usage`."""

import asyncio
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from marsql.cli import options
from marsql.cli.display import err, out, plain, show_result, signature
from marsql.cli.listing import DatabaseName, JsonLines, Limit, Source, all_items
from marsql_core.contracts.answers import Author
from marsql_core.contracts.records import AuditQuery, AuditRecord, DailyUsage, UsageQuery
from marsql_core.contracts.results import Result, ResultColumn


@dataclass(frozen=True)
class RecordFilter:
    key: Annotated[str | None, Option(metavar="ID", help="Only this key's.")] = None
    user: Annotated[str | None, Option(metavar="ID", help="Only this user's.")] = None
    since: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The first day, in UTC.")] = None
    until: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The last day.")] = None


def audit(
    wanted: RecordFilter,
    source: Source,
    config: options.Config,
    database: DatabaseName = None,
    limit: Limit = 50,
    as_json: JsonLines = False,
) -> None:
    """List who asked what, and which SQL ran or was refused, newest first."""
    query, settings = AuditQuery.checked(**vars(wanted), database=database), config.settings()

    async def run() -> None:
        found = False
        async with source.opened(settings) as (_, records):
            async for record in all_items(records.audit, query, limit):
                found = True
                _show_record(record, as_json)
        if not found:
            err.print("There are no such records. They are kept only if audit.enabled is true.")

    asyncio.run(run())


def usage(
    wanted: RecordFilter,
    source: Source,
    config: options.Config,
    limit: Limit = 200,
    as_json: JsonLines = False,
) -> None:
    """List questions and tokens by day, key and user."""
    query, settings = UsageQuery.checked(**vars(wanted)), config.settings()

    async def run() -> list[DailyUsage]:
        async with source.opened(settings) as (_, records):
            return [each async for each in all_items(records.usage, query, limit + 1)]

    days = asyncio.run(run())
    if as_json:
        for day in days[:limit]:
            print(day.model_dump_json())
        return
    columns = [
        ResultColumn(name=name, type="integer" if field.annotation is int else "text")
        for name, field in DailyUsage.model_fields.items()
    ]
    rows = [list(day.replace(user=day.user or "").model_dump(mode="json").values()) for day in days]
    show_result(
        Result(status="ok", columns=columns, rows=rows[:limit], truncated=len(rows) > limit)
    )


def _show_record(record: AuditRecord, as_json: bool) -> None:
    if as_json:
        print(record.model_dump_json())
        return
    by = signature(Author(key=record.key, user=record.user, at=record.created_at))
    out.print(
        plain(f"{by}: {record.action} on {record.database}, {record.outcome}", "bold"),
        soft_wrap=True,
    )
    lines = [record.question] if record.question else []
    lines += [
        f"{name} = {value}" for name, value in record.change.items() if value not in (None, "")
    ]
    for line in lines + [f"{query.code or query.status}: {query.sql}" for query in record.queries]:
        # On one line, so that no text of a user's can pass for another record.
        out.print(plain(f"  {' '.join(line.split())}"), soft_wrap=True)
