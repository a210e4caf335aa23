"""The style that lies beside a checkpoint, so that a model is served as it was trained."""

import json
from pathlib import Path

from marsql_core.prompting.styles import CHECKPOINT_STYLE
from marsql_evaluation.files import replace_file
from marsql_trainer.environment import prompts_for
from marsql_trainer.plan import Plan


def write_style(folder: Path, plan: Plan) -> Path:
    """The job's templates are copied, since a later release may improve the built-in ones."""
    style, home = plan.style, folder / CHECKPOINT_STYLE
    inherited = style.folder.glob("*/*.jinja") if style.folder else ()
    templates = {Path(path.parent.name, path.name): path for path in inherited}
    templates |= {Path(plan.job, name): path for name, path in prompts_for(plan).files.items()}
    for name, path in templates.items():
        replace_file(home / name, path.read_bytes())
    switches = style.model_dump(exclude={"folder"})
    text = "".join(f"{name} = {json.dumps(value)}\n" for name, value in switches.items())
    replace_file(home / "style.toml", text.encode())
    return home
