"""An agent's templates in one style. Whatever a template inserts stays text."""

import re
from hashlib import blake2b
from pathlib import Path
from typing import Any

import jinja2

from marsql_core.contracts.errors import SettingsError
from marsql_core.contracts.jobs import Job
from marsql_core.engines.port import Message
from marsql_core.prompting.styles import Style

# Our own tags, and the special tokens of chat templates: <|im_end|>, </s>, <end_of_turn>, [INST].
_REST_OF_TAG = r"(?=/?[\w|｜][^<>\s]*>)"
_REST_OF_TOKEN = r"(?=/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_[A-Z]+|THINK)\])"
_LATER = ("paper", "by_table", "version")


def escape(value: object) -> str:
    """Text in which nothing reads as a tag or a special token."""
    return re.sub(rf"\[{_REST_OF_TOKEN}", "&#91;", re.sub(f"<{_REST_OF_TAG}", "&lt;", str(value)))


def unescape(text: str) -> str:
    """Undo `escape`, for a value that a model copied from its prompt into a query."""
    return re.sub(f"&lt;{_REST_OF_TAG}", "<", re.sub(f"&#91;{_REST_OF_TOKEN}", "[", text))


class Prompts:
    """Looks for `NAME.jinja` in the user's style, then the built-in style, then the agent's own."""

    def __init__(self, job: Job, templates: Path, style: Style) -> None:
        self.style = style
        templates /= job
        folders = [*(templates / name for name in style.template_folders), templates]
        if style.folder:
            _check_names(style.folder / job, templates)
            folders.insert(0, style.folder / job)
        # A later switch counts only once it is used, so that a run begun without it can resume.
        unused = {
            name for name in _LATER if getattr(style, name) == Style.model_fields[name].default
        }
        digest = blake2b(style.model_dump_json(exclude={"folder", *unused}).encode(), digest_size=6)
        self.files: dict[str, Path] = {}
        """The templates in use, by name."""
        for path in (path for folder in folders for path in sorted(folder.glob("*.jinja"))):
            digest.update(path.read_bytes())
            self.files.setdefault(path.name, path)
        self.digest = digest.hexdigest()
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            finalize=escape,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )

    def render(self, name: str, /, **values: Any) -> str:
        try:
            return self._templates.get_template(f"{name}.jinja").render(values).strip()
        except (jinja2.TemplateError, UnicodeError) as error:
            raise SettingsError(f"The template {name}.jinja is faulty: {error}") from None

    def opening(self, **values: Any) -> list[Message]:
        """The system message, unless its template is empty, and the user's."""
        system, user = self.render("system", **values), self.render("user", **values)
        return [*([Message("system", system)] if system else []), Message("user", user)]


def _check_names(folder: Path, templates: Path) -> None:
    known = sorted({path.name for path in templates.rglob("*.jinja")})
    for path in folder.glob("[!.]*"):
        if path.name not in known:
            raise SettingsError(f"{path} replaces no template; the names are {', '.join(known)}.")
