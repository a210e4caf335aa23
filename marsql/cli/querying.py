"""`marsql sql`."""

import asyncio
from contextlib import aclosing
from typing import Annotated

import typer

from marsql.cli import options
from marsql.cli.csv_output import Format, OutputFormat, print_csv, wants_csv
from marsql.cli.display import show_notices, show_result
from marsql.configuration import with_one_database
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_sandbox.sandbox import LocalSandbox


def sql(
    db: options.Db,
    text: Annotated[str, typer.Argument(metavar="SQL", help="One query.")],
    config: options.Config,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="Default: 30")] = None,
    max_rows: Annotated[int | None, typer.Option(metavar="N", help="Default: 1000")] = None,
    output: Format = OutputFormat.TABLE,
    as_json: options.Json = False,
) -> None:
    """Run one read-only query in the sandbox."""
    settings, name = with_one_database(config.settings(), db)
    if (as_csv := wants_csv(output, as_json)) and max_rows is None:
        max_rows = settings.limits.max_rows
    mode = "whole" if as_json else "preview"  # a person needs no count of rows left unseen
    query = SandboxQuery.checked(
        database=name, sql=text, timeout_s=timeout, max_rows=max_rows, mode=mode, hints=True
    )

    async def run() -> Result:
        sandbox = LocalSandbox(settings.databases, settings.limits, settings.home, settings.user)
        async with aclosing(sandbox):
            return await sandbox.execute(query)

    result = asyncio.run(run())
    if as_json:
        print(result.model_dump_json())
    elif as_csv:
        print_csv(result)
        show_notices(result)
    else:
        show_result(result)
    if not result.ok:
        raise typer.Exit(1)
