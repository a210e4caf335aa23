"""A style names how a model is spoken to: its templates, its schema text and a few switches."""

import re
import tomllib
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from marsql_core.contracts.data import Request
from marsql_core.contracts.errors import SettingsError, explain_invalid
from marsql_core.contracts.jobs import AGENTS
from marsql_core.contracts.models import ModelInfo
from marsql_core.prompting.schema_text import SchemaFormat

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
    paper: bool = False
    """Observations, reminders and messages are just as the papers' checkpoints were trained on."""
    by_table: bool = True
    """The grounding agent is asked about each table alone, and not about all at once."""
    version: Literal[1, 2] = 1
    """Of `base`. A folder that names none gets the first, which it was written against."""
    folder: Path | None = None

    @property
    def conversational(self) -> bool:
        """It suits a model that was trained to chat, and not to our format."""
        return self.base == "tools" or (self.base == "chat" and self.version > 1)

    @property
    def template_folders(self) -> list[str]:
        """Where a job's built-in templates are looked for, before its plain ones."""
        if self.conversational:
            return list(dict.fromkeys([self.base, "chat"]))
        return ["paper"] if self.paper else [self.base] if self.base == "guided" else []


_MARS = Style(base="mars", inline=True, guided=False, hints=False, schema_text="ddl")
FIRST_CHAT = Style(base="chat", inline=False, guided=False, schema_text="annotated")
_CHAT = FIRST_CHAT.replace(version=2, by_table=False, schema_text="joins")
BUILT_IN = {
    "mars": _MARS,
    "chat": _CHAT,
    "tools": _CHAT.replace(base="tools"),
    "guided": Style(base="guided", inline=False, guided=True, schema_text="compact"),
}
_PAPER = _MARS.replace(paper=True)
_PAPERS_CHECKPOINTS = re.compile("qwen-sql-7b|sql-r1", re.IGNORECASE)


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
        first_chat = fields["base"] == "chat" and fields.get("version", 1) == 1
        inherited = (FIRST_CHAT if first_chat else BUILT_IN[fields["base"]]).model_dump()
        return Style.model_validate(inherited | fields | {"folder": path.parent})
    except ValidationError as error:
        raise SettingsError(f"{path}: {explain_invalid(error.errors())}") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"Cannot read {path}: {error}") from None


def own_style(model: str) -> Style | None:
    """The style that a model was trained in, if we know it."""
    if (folder := Path(model).expanduser() / CHECKPOINT_STYLE).is_dir():
        return load_style(str(folder))
    return _PAPER if _PAPERS_CHECKPOINTS.search(model) else None


def style_for(model: ModelInfo, chosen: Style | None = None) -> Style:
    """The style that was chosen, or else the model's own, or else the one that it can follow."""
    if chosen is not None:
        return _PAPER if chosen == _MARS and _PAPERS_CHECKPOINTS.search(model.name) else chosen
    if own := own_style(model.name):
        return own
    can = model.abilities
    is_able = can is None or can.thinks != "never" or (can.follows_tags and can.writes_joins)
    needs_guiding = can and can.continues and not is_able
    return BUILT_IN["guided" if needs_guiding else "chat"]
