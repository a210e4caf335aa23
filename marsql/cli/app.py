"""The list of commands, and the one place where an error becomes an exit status."""

import atexit
import gc
import io
import json
import sys
from collections.abc import Iterable
from importlib import import_module
from importlib.metadata import version
from typing import Annotated, NoReturn

import typer

from marsql.cli.display import complain
from marsql.cli.options import Config, grouped
from marsql_core.contracts.errors import InputError, MarsqlError

COMMANDS = {
    "demo": "asking",
    "ask": "asking",
    "chat": "chatting",
    "sql": "querying",
    "serve": "serving",
    "mcp": "mcp",
    "doctor": "doctor",
    "plugins": "plugins",
    "learn": "learning",
    "eval": "evaluating",
    "feedback": "feedback",
    "audit": "records",
    "usage": "records",
    "train": "training",
}
"""Each one's module, which has a function of its name, or else an `app` of subcommands."""


def _create_app(names: Iterable[str]) -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_root)
    for name in names:
        module = import_module(f"marsql.cli.{COMMANDS[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            # A query may begin with a `--` comment, which is no option.
            settings = {"ignore_unknown_options": name == "sql"}
            app.command(context_settings=settings)(grouped(getattr(module, name)))
    return app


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


def _collect_garbage_seldom() -> None:
    """Python would walk all that is imported many times over, and once more as it exits."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def main(arguments: list[str] | None = None) -> NoReturn:
    if arguments is None:
        arguments = sys.argv[1:]
        if "train" not in arguments:  # whose garbage may hold a GPU's memory
            _collect_garbage_seldom()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # JSON is UTF-8 in any locale. In other output, what cannot be encoded is escaped.
        is_json = not {"--json", "--dry-run"}.isdisjoint(arguments)
        sys.stdout.reconfigure(encoding="utf-8" if is_json else None, errors="backslashreplace")
    # Importing them all takes longer than a quick command does.
    app = _create_app(COMMANDS.keys() & arguments[:1] or COMMANDS)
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
