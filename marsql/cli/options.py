"""The groups of options that several commands share."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from marsql.configuration import configure, with_databases
from marsql_core.contracts.answers import GrounderName
from marsql_core.contracts.errors import InputError, SettingsError
from marsql_core.settings.loading import read_settings, secret_files, settings_file
from marsql_core.settings.sections import DEFAULT_MODEL, Settings

Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
Clarify = Annotated[bool, Option(help="Where the attempts split, ask which reading is meant.")]
Summary = Annotated[bool, Option(help="Also say the result in words.")]
Server = Annotated[str | None, Option(metavar="URL", help="Use a running orchestrator.")]
Db = Annotated[
    str,
    typer.Argument(
        metavar="DB", help="A file, a folder of data files, a URL or a configured name."
    ),
]


def _pipeline(text: str, *names: str, **options: Any) -> Any:
    return Option(*names, help=text, rich_help_panel="Pipeline", **options)


@dataclass(frozen=True)
class PipelineFlags:
    model: Annotated[
        str | None,
        _pipeline(
            f"A hub name, a folder or a served name. Default: {DEFAULT_MODEL}", metavar="NAME"
        ),
    ] = None
    engine_url: Annotated[
        str | None,
        _pipeline("An OpenAI-compatible server. Default: the embedded engine", metavar="URL"),
    ] = None
    style: Annotated[
        str | None,
        _pipeline("mars, chat, tools, guided or a folder. Default: by model", metavar="S"),
    ] = None
    recipe: Annotated[
        str | None, _pipeline("mars, mats, sql-r1 or a plug-in's. Default: mars", metavar="NAME")
    ] = None
    trajectories: Annotated[
        int | None,
        _pipeline("How many attempts. Default: 16, or by recipe", "-n", "--trajectories"),
    ] = None
    max_turns: Annotated[int | None, _pipeline("Queries that each may try. Default: 5")] = None
    grounder: Annotated[GrounderName | None, _pipeline("What picks tables. Default: by model")] = (
        None
    )
    selector: Annotated[
        str | None, _pipeline("One that `marsql plugins` lists. Default: by model", metavar="NAME")
    ] = None
    early_stop: Annotated[
        bool | None,
        _pipeline("Stop once one result has a safe lead.", "--early-stop/--no-early-stop"),
    ] = None
    seed: Annotated[int | None, _pipeline("Makes sampling repeatable.")] = None

    def request_fields(self) -> dict[str, Any]:
        """The choices that a request can carry to a server."""
        fields = {name: value for name, value in vars(self).items() if value is not None}
        for name in fields.keys() & {"model", "engine_url", "style"}:
            flag = name.replace("_", "-")
            raise InputError(f"--{flag} cannot go with --server, which has its own engines.")
        return fields


@dataclass(frozen=True)
class Databases:
    db: Annotated[
        list[str] | None, Option(metavar="NAME=DB", help="A database; may be repeated.")
    ] = None
    db_dir: Annotated[
        Path | None, Option(metavar="DIR", help="A folder of NAME.sqlite or NAME/NAME.sqlite.")
    ] = None

    def added_to(self, settings: Settings) -> Settings:
        return with_databases(settings, self.db or [], self.db_dir)


@dataclass(frozen=True)
class Config:
    """Taken before a command's name as well as after it."""

    context: typer.Context
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Settings file. Default: marsql.toml")
    ] = None
    assignments: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting; may be repeated.")
    ] = None
    attribute: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="An attribute for row rules; may be repeated."),
    ] = None

    def settings(self, pipeline: PipelineFlags | None = None) -> Settings:
        return configure(*self._layers(), **vars(pipeline or PipelineFlags()))

    def files(self) -> list[Path]:
        """All that the settings are read from."""
        file, assignments = self._layers()
        files = [settings_file(file), *secret_files(assignments)]
        with suppress(SettingsError):
            files += secret_files(read_settings(file))
        return files

    def _layers(self) -> tuple[Path | None, dict[str, Any]]:
        given: list[Config] = [*self.context.meta.get("configs", []), self]
        assignments: dict[str, Any] = {}
        for assignment in (text for config in given for text in config.assignments or []):
            key, equals, value = assignment.partition("=")
            if not equals:
                raise InputError(f"--set takes KEY=VALUE, such as limits.rows=50, not {key!r}.")
            assignments[key.strip()] = value
        attributes = [text for config in given for text in config.attribute or []]
        assignments |= dict(map(_attribute, attributes))
        file = next((config.config for config in reversed(given) if config.config), None)
        return file, assignments

    def pass_down(self) -> None:
        self.context.meta.setdefault("configs", []).append(self)


def _attribute(text: str) -> tuple[str, Any]:
    """A value is text, unless it is a list in JSON."""
    name, equals, value = text.partition("=")
    with suppress(ValueError):
        if equals:
            listed = value.startswith("[")
            return f"attributes.{name.strip().lower()}", json.loads(value) if listed else value
    raise InputError("--attribute takes NAME=VALUE, such as tenant=7 or 'regions=[1, 2]'.")


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each field of a command's dataclass parameters as an option of its own."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flat += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def regroup(**values: Any) -> None:
        built = {
            name: group(**{f.name: values.pop(f.name) for f in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**values, **built)

    keywords = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in flat]
    regroup.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    regroup.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return regroup
