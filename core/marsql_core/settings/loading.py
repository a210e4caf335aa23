"""Reading the settings: flags first, then `MARSQL_*` variables, then `marsql.toml`."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)

from marsql_core.contracts.errors import SettingsError, explain_invalid
from marsql_core.settings.sections import Settings


def merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Nested tables laid over each other; a later layer wins, also over a secret's file."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            merged.pop(f"{key}_file", None)
            below = merged.get(key)
            if isinstance(below, Mapping) and isinstance(value, Mapping):
                value = merge(below, value)
            merged[key] = value
    return merged


def nest(path: list[str], value: Any) -> dict[str, Any]:
    """`["a", "b"], 1` as `{"a": {"b": 1}}`."""
    return {path[0]: nest(path[1:], value) if path[1:] else value}


def settings_file(config: Path | None) -> Path:
    return config or Path(os.environ.get("MARSQL_CONFIG") or "marsql.toml")


def read_settings(config: Path | None = None) -> dict[str, Any]:
    """The file with the variables over it, not yet checked."""
    path = settings_file(config)
    named = config is not None or bool(os.environ.get("MARSQL_CONFIG"))
    try:
        file = tomllib.loads(path.read_text("utf-8-sig")) if named or path.exists() else {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read the settings in {path}: {error}") from None
    variables = [
        nest(name.removeprefix("MARSQL_").lower().split("__"), value)
        for name, value in sorted(os.environ.items())
        if name.startswith("MARSQL_") and name != "MARSQL_CONFIG" and value
    ]
    return merge(file, *variables)


def secret_files(settings: Mapping[str, Any]) -> Iterator[Path]:
    """Those that settings name which are not yet checked."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from secret_files(value)
        elif name.endswith("_file") and isinstance(value, str):
            yield Path(os.path.expanduser(value))  # noqa: PTH111


def check_settings(*layers: Mapping[str, Any]) -> Settings:
    try:
        return Settings.model_validate(merge(*layers))
    except ValidationError as error:
        raise SettingsError(f"Bad setting: {explain_invalid(error.errors())}") from None
