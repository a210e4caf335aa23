"""Reads a style's templates now, so that a faulty one does not wait for the turn that uses it."""

from collections.abc import Collection
from pathlib import Path

import jinja2
import jinja2.meta

import marsql_generation.agent
import marsql_grounding.agent
import marsql_validation.agent
from marsql.doctor.findings import Check
from marsql_core.contracts.errors import SettingsError
from marsql_core.contracts.jobs import AGENTS, AgentName, Job, RoleName, role_for
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.styles import Style, load_style

_TEMPLATES: dict[AgentName, Path] = {
    "grounding": marsql_grounding.agent.TEMPLATES,
    "generation": marsql_generation.agent.TEMPLATES,
    "validation": marsql_validation.agent.TEMPLATES,
}


async def check_style(name: str, roles: Collection[RoleName]) -> Check:
    style = load_style(name)
    jobs = [job for job in AGENTS if role_for(job) in roles]
    faults = [fault for job in jobs for fault in _faults(style, job)]
    for fault in faults:
        yield SettingsError(f"{fault} Correct the template: see docs/reference/styles.md.")
    if not faults:
        yield f"{name} loads, and its templates are sound."


def _faults(style: Style, job: Job) -> list[str]:
    if style.folder is None:
        return []
    templates = _TEMPLATES[AGENTS[job]]
    Prompts(job, templates, style)  # refuses a file that replaces no template
    given = {name for path in (templates / job).rglob("*.jinja") for name in _variables(path)}
    faults = []
    for path in sorted((style.folder / job).glob("[!.]*.jinja")):
        try:
            if unknown := _variables(path) - given:
                faults.append(f"{path} uses {', '.join(sorted(unknown))}, which it is not given.")
        except jinja2.TemplateSyntaxError as error:
            faults.append(f"{path}, line {error.lineno}: {str(error.message).rstrip('.')}.")
        except (OSError, UnicodeError) as error:
            faults.append(f"Cannot read {path}: {error}.")
    return faults


def _variables(template: Path) -> set[str]:
    tree = jinja2.Environment().parse(template.read_text("utf-8-sig"))
    return jinja2.meta.find_undeclared_variables(tree)
