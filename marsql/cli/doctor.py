"""`marsql doctor`."""

import json
from collections import Counter
from typing import TYPE_CHECKING, Any

import typer
import uvloop
from rich.table import Column, Table

from marsql.cli import options
from marsql.cli.display import counted, err, out, plain
from marsql_core.contracts.errors import InputError, MarsqlError
from marsql_core.settings.sections import Settings

if TYPE_CHECKING:
    from marsql.doctor import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "failure": "bold red"}


def doctor(
    *,
    databases: options.Databases,
    pipeline: options.PipelineFlags,
    server: options.Server = None,
    as_json: options.Json = False,
    config: options.Config,
) -> None:
    """Check the settings, databases, engines and services, and say how to fix what fails."""
    from marsql.doctor import examine  # no other command should wait for these imports

    def read_settings() -> Settings:
        if server is not None:
            pipeline.request_fields()  # refuses the flags that choose an engine
            if databases.db or databases.db_dir:
                raise InputError("--db and --db-dir cannot go with --server, which has its own.")
        return databases.added_to(config.settings(pipeline))

    with err.status("Checking"):
        findings = uvloop.run(examine(read_settings, server))
    errors = [each.outcome for each in findings if isinstance(each.outcome, MarsqlError)]
    # A bad setting comes first, since it may be why something else seems to be down.
    decisive = min(errors, key=lambda error: error.exit_status, default=None)
    if as_json:
        problem = decisive.problem() if decisive else {}
        print(json.dumps(problem | {"findings": [_as_json(each) for each in findings]}))
    else:
        _show(findings)
    raise typer.Exit(decisive.exit_status if decisive else 0)


def _as_json(finding: "Finding") -> dict[str, Any]:
    return {"subject": finding.subject, "status": finding.status, "message": finding.message}


def _show(findings: list["Finding"]) -> None:
    if out.is_terminal:
        columns = Column(no_wrap=True), Column(overflow="fold"), Column(overflow="fold")
        table = Table.grid(*columns, padding=(0, 2))
        for each in findings:
            status = plain(each.status, _COLOURS[each.status])
            table.add_row(status, plain(each.subject, "bold"), plain(each.message))
        out.print(table)
    else:  # one line a finding, for a log or grep
        for each in findings:
            out.print(plain(f"{each.status:7}  {each.subject}: {each.message}"), soft_wrap=True)
    count = Counter(each.status for each in findings)
    out.print(f"\n{counted(count['failure'], 'failure')}, {counted(count['warning'], 'warning')}.")
