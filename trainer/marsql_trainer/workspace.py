"""The folder in which a run keeps its data, its reports and its progress."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pydantic import JsonValue

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import InputError
from marsql_core.prompting.styles import FIRST_CHAT
from marsql_evaluation.files import replace_file
from marsql_trainer.plan import Plan

D = TypeVar("D", bound=Data)

FOLDER = "training"
ROLLOUTS = "rollouts"
MAY_CHANGE = {
    *("steps", "resume", "out", "folder"),
    *("epochs", "micro_batch_size", "save_steps", "tracker", "extra"),
}


class Identity(Data):
    """What a resumed run must share with its first part."""

    version: int = 1
    settings: dict[str, JsonValue]


@dataclass(frozen=True)
class Workspace:
    folder: Path

    def resumed(self, plan: Plan) -> Plan:
        """A run that began in the first version of the `chat` style goes on in it."""
        begun = [then.settings for then in self.read("run", Identity) or []]
        was_first = any(
            then.get("base") == "chat" and then.get("version", 1) == 1 for then in begun
        )
        is_built_in = plan.style.base == "chat" and plan.style.folder is None
        return plan.replace(style=FIRST_CHAT) if was_first and is_built_in else plan

    def claim(self, plan: Plan, questions: str) -> None:
        """Begin a run here, or refuse to resume one that is another."""
        fields = plan.model_dump(mode="json")
        fields = fields.pop("style") | fields.pop("tuning") | fields | {"questions": questions}
        now = Identity(settings={k: v for k, v in fields.items() if k not in MAY_CHANGE})
        for then in self.read("run", Identity) or []:
            if changed := [k for k, v in now.settings.items() if then.settings.get(k, v) != v]:
                raise InputError(
                    f"The run to resume was begun with another {', '.join(changed)}. "
                    "Repeat its command, or give another --out."
                )
        self.write("run", [now])

    def clear(self) -> None:
        """Rollouts stay: they can take hours, and are named after all that they depend on."""
        for path in self.folder.glob("*"):
            if path == self.path("run"):
                self.write("run", [])  # which still marks the folder as ours
            elif not path.is_dir():
                path.unlink()
            elif path.name != ROLLOUTS:
                shutil.rmtree(path, ignore_errors=True)

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.jsonl"

    def read(self, name: str, kind: type[D]) -> list[D] | None:
        if not self.path(name).exists():
            return None
        return list(map(kind.model_validate_json, self.path(name).read_bytes().splitlines()))

    def write(self, name: str, lines: Iterable[Data]) -> None:
        text = "".join(f"{line.model_dump_json()}\n" for line in lines)
        replace_file(self.path(name), text.encode())


def beside_checkpoint(plan: Plan) -> Workspace:
    """`--out` must be new or empty, unless it holds the run that is resumed."""
    out, workspace = plan.out, Workspace(plan.out / FOLDER)
    begun = any(workspace.folder.rglob("checkpoint-*"))
    if begun and not plan.resume:
        raise InputError(f"{out} holds a run. Go on with --resume, or give another --out.")
    if not workspace.path("run").exists() and (out.is_file() or any(out.glob("*"))):
        raise InputError(f"{out} is not empty, and holds no run. Give another --out.")
    if not begun and (out / "config.json").exists():
        raise InputError(f"{out} holds a trained model, and no checkpoint. Give another --out.")
    if not plan.resume:
        workspace.clear()
    return workspace
