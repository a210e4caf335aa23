"""A style names how a model is spoken to: its templates, its schema text and three switches."""

import re
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from marsql_core.data import Request
from marsql_core.engines.port import ModelInfo
from marsql_core.errors import SettingsError, explain_invalid
from marsql_core.schema_text import SchemaFormat
from marsql_core.settings import AGENTS

CHECKPOINT_STYLE = "marsql-style"
"""The folder in a checkpoint that says how its model was trained to be spoken to."""


class Style(Request):
    base: str
    """The built-in style whose templates are used where `folder` has none."""
    inline: bool
    """Observations continue one assistant message; otherwise each is a user turn."""
    guided: bool
    """Each block is opened for the model, which need not know the tags."""
    hints: bool = True
    """An observation says what might mend a query. The paper's checkpoints never saw that."""
    schema_text: SchemaFormat
    folder: Path | None = None


BUILT_IN = {
    "mars": Style(base="mars", inline=True, guided=False, hints=False, schema_text="ddl"),
    "chat": Style(base="chat", inline=False, guided=False, schema_text="annotated"),
    "guided": Style(base="guided", inline=False, guided=True, schema_text="compact"),
}
_KNOWN_MODELS: dict[str, Literal["mars", "guided"]] = {
    "qwen-sql-7b|sql-r1": "mars",
    "smollm": "guided",
}


def load_style(name: str) -> Style:
    """A built-in style, or a folder that holds `style.toml` and any templates of its own."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    path = Path(name).expanduser() / "style.toml"
    if not path.is_file():
        choices = ", ".join(BUILT_IN)
        raise SettingsError(f"The style {name!r} is not {choices} or a folder with a style.toml.")
    for template in path.parent.rglob("*.jinja"):
        if str(template.parent.relative_to(path.parent)) not in AGENTS:
            roles = ", ".join(AGENTS)
            raise SettingsError(f"{template} must be in a folder named after its agent: {roles}.")
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
        if fields.get("base") not in tuple(BUILT_IN):
            raise SettingsError(f"{path}: `base` must be one of {', '.join(BUILT_IN)}.")
        inherited = BUILT_IN[fields["base"]].model_dump()
        return Style.model_validate(inherited | fields | {"folder": path.parent})
    except ValidationError as error:
        raise SettingsError(f"{path}: {explain_invalid(error.errors())}") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {path}: {error}") from None


def own_style(model: str) -> Style | None:
    """The style that a model was trained in, if we know it."""
    if (folder := Path(model).expanduser() / CHECKPOINT_STYLE).is_dir():
        return load_style(str(folder))
    known = (name for pattern, name in _KNOWN_MODELS.items() if re.search(pattern, model, re.I))
    return next((BUILT_IN[name] for name in known), None)


def default_style(model: ModelInfo) -> Style:
    """A model's own style, or else one that its engine allows."""
    return own_style(model.name) or BUILT_IN["guided" if model.embedded else "chat"]
