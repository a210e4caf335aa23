"""How one question is to be answered, with every default filled in."""

from typing import Any, Self

from marsql_core.contracts.answers import GrounderName, Question, RecipeName, SelectorName
from marsql_core.contracts.data import Data, Request
from marsql_core.contracts.jobs import Job
from marsql_core.settings.sections import Limits, PipelineSettings


class Method(Request):
    """The choices that decide which jobs are done. None leaves one to the server."""

    recipe: RecipeName | None = None
    grounder: GrounderName | None = None
    selector: SelectorName | None = None


class Choices(Data):
    recipe: RecipeName
    trajectories: int
    max_turns: int
    grounder: GrounderName
    selector: SelectorName
    early_stop: bool
    min_confidence: float
    seed: int | None
    state_date: bool

    @property
    def writer(self) -> Job:
        return WRITERS[self.recipe]

    def without_default_verifier(self, chosen: PipelineSettings) -> Self:
        """For a verifier that gives no probabilities. One that the user chose stays."""
        is_default = not chosen.selector and "validation" in self.jobs
        return self.replace(selector="vote") if is_default else self

    @property
    def jobs(self) -> list[Job]:
        """All that can change an answer, in the order in which they are called."""
        jobs: list[Job] = ["grounding"] if self.grounder != "none" else []
        jobs += [self.writer]
        jobs += ["critic", "fixer"] if self.recipe == "mats" else []
        jobs += ["validation"] if self.selector in ("weighted", "verifier") else []
        jobs += ["selector"] if self.selector == "tournament" else []
        return jobs


WRITERS: dict[RecipeName, Job] = {"mars": "generation", "mats": "planner", "sql-r1": "sql-r1"}
PAPERS: dict[RecipeName, dict[str, Any]] = {
    "mars": {"trajectories": 16, "grounder": "agent", "selector": "weighted"},
    "mats": {"trajectories": 10, "grounder": "ranker", "selector": "tournament"},
    "sql-r1": {"trajectories": 8, "grounder": "none", "selector": "vote"},
}
GUIDED: dict[RecipeName, dict[str, Any]] = {
    "mars": {"grounder": "ranker", "selector": "fit"},
    "mats": {"selector": "fit"},
}
"""A model that must be guided through the tags is no judge of tables or of queries either."""
CONVERSATIONAL: dict[RecipeName, dict[str, Any]] = {"mars": {"grounder": "ranker"}}
"""For a capable model that was not trained for the jobs: see docs/benchmarks.md."""
LEAST_UNDER_FIT = 0.05
"""A guided model writes a query for any text. The others are trusted to decline."""


def choose(chosen: PipelineSettings, guided: bool = False, conversational: bool = False) -> Choices:
    """What was chosen, over what suits the model, over the recipe's paper."""
    suited = GUIDED if guided else CONVERSATIONAL if conversational else {}
    defaults = PAPERS[chosen.recipe] | suited.get(chosen.recipe, {})
    given = chosen.model_dump()
    given |= {name: given[name] or value for name, value in defaults.items()}
    if chosen.min_confidence is None:
        given["min_confidence"] = LEAST_UNDER_FIT if given["selector"] == "fit" else 0
    return Choices(**given)


def resolve_choices(
    question: Question, defaults: PipelineSettings, limits: Limits
) -> PipelineSettings:
    """The question's choices over the defaults, refused if past a limit."""
    chosen = question.model_dump(include=set(PipelineSettings.model_fields), exclude_none=True)
    choices = defaults.model_copy(update=chosen)
    size = len(question.question.encode()) + len((question.evidence or "").encode())
    limits.enforce("question_bytes", size, "The size in bytes of the question and its evidence")
    limits.enforce("max_trajectories", choose(choices).trajectories, "The number of trajectories")
    limits.enforce("max_turns", choices.max_turns, "The number of turns")
    limits.enforce("max_question_timeout_s", question.timeout_s, "timeout_s")
    limits.enforce("max_rows", question.max_rows, "max_rows")
    return choices
