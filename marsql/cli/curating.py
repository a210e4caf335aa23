"""The commands of `marsql feedback` that a curator uses."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from typer import Argument, Option

from marsql.cli import options
from marsql.cli.display import counted, err, out, plain, signature
from marsql.cli.listing import DatabaseName, JsonLines, Limit, Source, all_items
from marsql_core.contracts.curation import (
    Confirmation,
    ConfirmationEdit,
    ConfirmationQuery,
    Curator,
    MissedQuestion,
    MissQuery,
)

Id = Annotated[str, Argument(metavar="ID", help="As `list` or `misses` shows it.")]


def list_confirmations(
    source: Source,
    config: options.Config,
    databases: options.Databases,
    words: Annotated[list[str] | None, Argument(metavar="WORD...", help="To search for.")] = None,
    database: DatabaseName = None,
    limit: Limit = 50,
    as_json: JsonLines = False,
) -> None:
    """List what was confirmed, by whom, and whether it still runs."""
    query = ConfirmationQuery.checked(database=database, q=" ".join(words or ()))

    async def show(curator: Curator) -> None:
        count = 0
        async for confirmation in all_items(curator.confirmations, query, limit):
            _show(confirmation, as_json)
            count += 1
        err.print(f"{counted(count, 'confirmation')}{' (--limit)' * (count == limit)}.")

    _curate(source, config, databases, show)


def edit(
    confirmation: Id,
    source: Source,
    config: options.Config,
    databases: options.Databases,
    sql: Annotated[str | None, Option(help="The right query. It must run.")] = None,
    question: Annotated[str | None, Option(help="Another wording.")] = None,
    evidence: Annotated[str | None, Option(help="Other evidence.")] = None,
    note: Annotated[str | None, Option(help="Why. The model reads it.")] = None,
    as_json: options.Json = False,
) -> None:
    """Change a confirmation, or give the right query for a miss."""
    change = ConfirmationEdit.checked(sql=sql, question=question, evidence=evidence, note=note)
    _curate(
        source, config, databases, lambda curator: _edit(curator, confirmation, change, as_json)
    )


def share(
    confirmation: Id,
    source: Source,
    config: options.Config,
    databases: options.Databases,
    undo: Annotated[bool, Option("--undo", help="Let it serve only its own tenant again.")] = False,
    as_json: options.Json = False,
) -> None:
    """Let a confirmation serve every tenant, who are then shown its question, query and note."""
    change = ConfirmationEdit(shared=not undo)
    _curate(
        source, config, databases, lambda curator: _edit(curator, confirmation, change, as_json)
    )


def remove(
    confirmation: Id, source: Source, config: options.Config, databases: options.Databases
) -> None:
    """Remove a confirmation. Its answer stays in its owner's history."""
    _curate(source, config, databases, lambda curator: curator.remove(confirmation))
    err.print("Removed.")


def misses(
    source: Source,
    config: options.Config,
    databases: options.Databases,
    database: DatabaseName = None,
    limit: Limit = 50,
    as_json: JsonLines = False,
) -> None:
    """List the questions that were marked wrong or had no answer, most frequent first."""
    query = MissQuery.checked(database=database, limit=limit)

    async def show(curator: Curator) -> None:
        found = (await curator.misses(query)).items
        for miss in found:
            _show_miss(miss, as_json)
        err.print(f"{counted(len(found), 'question')}.")

    _curate(source, config, databases, show)


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_confirmations,
    "edit": edit,
    "share": share,
    "remove": remove,
    "misses": misses,
}


def _curate(
    source: Source,
    config: options.Config,
    databases: options.Databases,
    work: Callable[[Curator], Awaitable[None]],
) -> None:
    async def run() -> None:
        async with source.opened(databases.added_to(config.settings())) as (curator, _):
            await work(curator)

    asyncio.run(run())


async def _edit(curator: Curator, name: str, change: ConfirmationEdit, as_json: bool) -> None:
    _show(await curator.edit(name, change), as_json)


def _show(confirmation: Confirmation, as_json: bool) -> None:
    if as_json:
        print(confirmation.model_dump_json())
        return
    editor, error = confirmation.edited_by, confirmation.error
    serves = "shared with all tenants" if confirmation.shared else _tenant(confirmation.tenant)
    _show_lines(
        confirmation,
        f"{confirmation.status.replace('_', ' ').capitalize()}; {serves}",
        f"Confirmed by {signature(confirmation.confirmed_by)}",
        f"Changed by {signature(editor)}" if editor else None,
        f"It no longer runs: {error.message}" if error else None,
        "It could not be tried now." if confirmation.runs is None else None,
    )


def _show_miss(miss: MissedQuestion, as_json: bool) -> None:
    if as_json:
        print(miss.model_dump_json())
        return
    _show_lines(
        miss,
        f"Marked wrong: {miss.wrong}; no answer: {miss.unanswered}",
        f"Last asked by {signature(miss.asked_by)}; {_tenant(miss.tenant)}",
        "A confirmation now answers it." if miss.confirmed else None,
    )


def _show_lines(item: Confirmation | MissedQuestion, *more: str | None) -> None:
    out.print(plain(item.question, "bold"), soft_wrap=True)
    evidence, note = (
        item.evidence and f"Evidence: {item.evidence}",
        item.note and f"Note: {item.note}",
    )
    for line in filter(None, (f"{item.id} on {item.database}", item.sql, evidence, note, *more)):
        out.print(plain(f"  {line}"), soft_wrap=True)
    out.print()


def _tenant(attributes: dict[str, Any]) -> str:
    return f"tenant {json.dumps(attributes, ensure_ascii=False)}" if attributes else "no tenant"
