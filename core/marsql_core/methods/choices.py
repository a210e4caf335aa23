"""From a question's and a server's settings to its `Choices`, and the jobs that those call for."""

from marsql_core.contracts.answers import Question
from marsql_core.contracts.choices import Choices
from marsql_core.contracts.jobs import Job
from marsql_core.methods.recipe import RECIPES
from marsql_core.selection.selectors import SELECTORS
from marsql_core.settings.sections import Limits, PipelineSettings


def choose(chosen: PipelineSettings, guided: bool = False, conversational: bool = False) -> Choices:
    """What was chosen, over what suits the model, over the recipe's defaults."""
    recipe, given = RECIPES[chosen.recipe], chosen.model_dump()
    suited = recipe.when_guided if guided else recipe.when_conversational if conversational else {}
    for name in ("trajectories", "grounder", "selector"):
        given[name] = given[name] or suited.get(name, getattr(recipe, name))
    selector = SELECTORS[given["selector"]]
    if chosen.min_confidence is None:
        given["min_confidence"] = selector.min_confidence
    with RECIPES.blaming(chosen.recipe):
        return Choices(**given | {"state_date": bool(chosen.state_date)})


def without_default_verifier(choices: Choices, chosen: PipelineSettings) -> Choices:
    """For a verifier that gives no probabilities. One that the user chose stays."""
    is_default = not chosen.selector and "validation" in jobs_for(choices)
    return choices.replace(selector="vote") if is_default else choices


def revisers_for(choices: Choices) -> list[Job]:
    return [job for job in RECIPES[choices.recipe].revisers if getattr(choices, job)]


def jobs_for(choices: Choices) -> list[Job]:
    """All that can change an answer, in the order in which they are called."""
    selector = SELECTORS[choices.selector]
    jobs: list[Job] = ["grounding"] if choices.grounder != "none" else []
    jobs += [RECIPES[choices.recipe].writer, *revisers_for(choices)]
    jobs += ["validation"] if selector.needs == "scores" else []
    jobs += ["selector"] if selector.compare else []
    return jobs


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
