"""What is to be trained, and how: the user's choices over the papers' settings."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.jobs import WRITERS, Job, RoleName
from marsql_core.contracts.models import ModelInfo
from marsql_core.methods.recipe import Recipe
from marsql_core.prompting.styles import Style, load_style, style_for
from marsql_core.settings.sections import Tuning

Objective = Literal["sft", "grpo", "orpo"]
Backend = Literal["local", "openrlhf"]
Shown = Literal["ranker", "gold", "whole"]
Source = Literal["gold", "rollouts"]

MATS: tuple[Job, ...] = ("planner", "critic", "fixer", "selector")
TRAINS: dict[Objective, tuple[Job, ...]] = {
    "sft": ("generation", "sql-r1", "grounding", "validation", *MATS),
    "grpo": ("generation", "sql-r1", "grounding"),
    "orpo": MATS,
}

PAPERS: dict[Objective, dict[str, Any]] = {
    "grpo": {},
    "sft": {"learning_rate": 2e-5, "gradient_clip": 1, "rollouts": 8, "save_steps": 100},
    "orpo": {"learning_rate": 5e-6, "gradient_clip": 1, "rollouts": 8, "temperature": 1},
}
ONE_MACHINE = {"batch_size": 8, "lora_rank": 32}
ADAPTER_PACE = 10
"""An adapter learns best at about this many times the rate that suits all the weights."""
THINKING = (
    "Episodes with `thinking` on cannot be trained: a chat template drops each turn's thought from "
    "the next, so they are not one sequence of tokens. Leave the engine's `thinking` unset; "
    "--style mars trains reasoning inside one message."
)


class Plan(Data):
    objective: Objective
    job: Job
    model: str
    style: Style
    out: Path
    tuning: Tuning
    reward: str = Field(
        default_factory=lambda plan: "sql-r1" if plan.get("job") == "sql-r1" else "mars"
    )
    """What GRPO pays a writer by. The default is for a run whose record does not say."""
    max_turns: int = 5
    shown: Shown = "ranker"
    """Which part of the schema a question is shown."""
    source: Source = "gold"
    """Where a writer's demonstrations come from."""
    steps: int | None = None
    """In place of `tuning.epochs`."""
    resume: bool = False

    @property
    def judged_by_result(self) -> bool:
        """Its labels or rewards come from running queries, and not from the gold query's text."""
        copies_gold = self.objective == "sft" and self.job in WRITERS
        return self.job != "grounding" and not (copies_gold and self.source == "gold")


def job_of(objective: Objective, agent: RoleName, recipe: Recipe) -> Job:
    job: Job = recipe.writer if agent == "generation" else agent
    if agent == "validation" and "critic" in recipe.revisers:
        job = "critic"  # which MATS calls the validator
    if job not in TRAINS[objective]:
        others = " or ".join(name for name, jobs in TRAINS.items() if job in jobs)
        raise InputError(f"{objective} does not train the {job} agent; use {others}.")
    return job


def trained_style(job: Job, model: str, chosen: str | None) -> Style:
    style = style_for(ModelInfo(name=model), load_style(chosen) if chosen else None)
    if style.base == "tools":
        raise InputError(
            "The `tools` style cannot be trained: a server renders and parses its calls, and "
            "neither backend has one. Train with --style chat or mars."
        )
    # The grounding agent is taught and rewarded table by table, so it must be served so.
    return style.replace(by_table=True) if job == "grounding" else style


def tune(
    objective: Objective, job: Job, recipe: Recipe, backend: Backend, chosen: Tuning
) -> Tuning:
    given = chosen.model_dump(include=chosen.model_fields_set & Tuning.model_fields.keys())
    defaults = (
        dict(recipe.grpo) if (objective, job) == ("grpo", recipe.writer) else PAPERS[objective]
    )
    tuning = Tuning(**defaults | (ONE_MACHINE if backend == "local" else {}) | given)
    if objective == "grpo" and tuning.rollouts < 2:
        raise InputError("GRPO compares rollouts, so training.rollouts must be 2 or more.")
    if tuning.lora_rank and "learning_rate" not in given:
        return tuning.model_copy(update={"learning_rate": tuning.learning_rate * ADAPTER_PACE})
    return tuning
