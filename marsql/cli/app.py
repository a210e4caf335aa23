"""The list of commands, and the one place where an error becomes an exit status."""

import io
import json
import sys
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from marsql.cli import (
    asking,
    doctor,
    evaluating,
    feedback,
    jobs,
    mcp,
    plugins,
    ranker,
    serving,
    training,
)
from marsql.cli.display import complain
from marsql.cli.options import Config, grouped
from marsql_core.contracts.errors import InputError, MarsqlError

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(grouped(asking.demo))
app.command()(grouped(asking.ask))
# A query may begin with a `--` comment, which is no option.
app.command(context_settings={"ignore_unknown_options": True})(grouped(asking.sql))
app.command()(grouped(serving.serve))
app.command()(grouped(mcp.mcp))
app.command()(grouped(doctor.doctor))
app.command()(grouped(plugins.plugins))
app.add_typer(evaluating.app, name="eval")
app.add_typer(feedback.app, name="feedback")
train = typer.Typer(help="Train marsql's models on questions with gold SQL.")
for command in (training.sft, training.grpo, training.orpo, ranker.ranker):
    train.command()(grouped(command))
for control in (jobs.status, jobs.logs, jobs.stop):
    train.command(rich_help_panel="Jobs on a Ray cluster")(grouped(control))
app.add_typer(train, name="train")


@app.callback(invoke_without_command=True)
@grouped
def _root(
    config: Config,
    show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Ask a database a question, and get SQL that has been run and checked."""
    config.pass_down()
    if show_version:
        print(f"marsql {version('marsql')}")
        raise typer.Exit
    if config.context.invoked_subcommand is None:
        print(config.context.get_help())


def main(arguments: list[str] | None = None) -> NoReturn:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8 in any locale. In other output, what cannot be encoded is escaped.
        is_json = not {"--json", "--dry-run"}.isdisjoint(arguments)
        sys.stdout.reconfigure(encoding="utf-8" if is_json else None, errors="backslashreplace")
    try:
        sys.exit(app(arguments, prog_name="marsql", standalone_mode=False) or 0)
    except typer.TyperException as misuse:
        error: MarsqlError = InputError(f"{misuse.format_message()} See --help.")
    except MarsqlError as failure:
        error = failure
    if "--json" in arguments:
        print(json.dumps(error.problem()))
    else:
        complain("Error", str(error))
    sys.exit(error.exit_status)
