"""`marsql train sft`, `grpo` and `orpo`: from flags to a plan."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from marsql.cli import jobs, options, ranker
from marsql.cli.jobs import RayAddress
from marsql.cli.question_files import SkipMissing
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.jobs import WRITERS, RoleName, role_for
from marsql_core.methods.recipe import RECIPES
from marsql_core.prompting.styles import own_style
from marsql_core.settings.loading import check_settings
from marsql_core.settings.sections import Settings
from marsql_trainer.plan import (
    MATS,
    THINKING,
    Backend,
    Objective,
    Plan,
    Shown,
    Source,
    job_of,
    trained_style,
    tune,
)
from marsql_trainer.rewards import REWARDS


def _in(panel: str, text: str, *names: str, **more: Any) -> Any:
    return Option(*names, help=text, rich_help_panel=panel, **more)


@dataclass(frozen=True, kw_only=True)
class TrainingFlags:
    questions: Annotated[Path, Argument(metavar="QUESTIONS", help="With their gold SQL.")]
    agent: Annotated[RoleName, Option(help="Whose model to train.")]
    model: Annotated[str, Option(metavar="NAME", help="To start from: a hub name or a folder.")]
    out: Annotated[Path, Option(metavar="OUTDIR", help="For the checkpoint; on Ray, a path there.")]
    recipe: Annotated[str | None, Option(metavar="NAME", help="Default: by agent")] = None
    style: Annotated[
        str | None, Option(metavar="S", help="To train in. Default: the model's own, or mars")
    ] = None
    max_turns: Annotated[int | None, Option(help="Queries an episode may try. Default: 5")] = None
    steps: Annotated[int | None, Option(min=1, metavar="N", help="Default: one epoch")] = None
    resume: Annotated[bool, Option("--resume", help="Go on from the last checkpoint.")] = False
    dry_run: Annotated[
        bool, Option("--dry-run", help="Prepare the data, and print what would run.")
    ] = False

    schema: Annotated[Shown, _in("Data", "The columns that a question is shown.")] = "ranker"
    source: Annotated[Source, _in("Data", "What a writer's SFT imitates.", "--from")] = "gold"
    generator: Annotated[
        str | None, _in("Data", "Writes the queries to judge, fix or keep.", metavar="NAME")
    ] = None
    engine_url: Annotated[
        str | None, _in("Data", "A server that runs the generator.", metavar="URL")
    ] = None
    skip_missing: SkipMissing = False

    backend: Annotated[
        Backend | None, _in("Cluster", "Default: openrlhf with --ray-address, or else local")
    ] = None
    ray_address: RayAddress = None
    sandbox_url: Annotated[
        str | None, _in("Cluster", "A sandbox service for the rollouts.", metavar="URL")
    ] = None
    tokenizer: Annotated[
        str | None, _in("Cluster", "For a --model that only the cluster has.", metavar="NAME")
    ] = None


def sft(flags: TrainingFlags, databases: options.Databases, config: options.Config) -> None:
    """Teach an agent by example: from gold SQL, or from rollouts labelled by execution."""
    _train("sft", flags, databases, config)


def grpo(
    flags: TrainingFlags,
    databases: options.Databases,
    config: options.Config,
    reward: Annotated[str | None, Option(metavar="NAME", help="Default: the recipe's")] = None,
) -> None:
    """Reward the generation or the grounding agent for what its rollouts achieve."""
    if reward and flags.agent != "generation":
        raise InputError("--reward is for the generation agent.")
    _train("grpo", flags, databases, config, reward)


def orpo(flags: TrainingFlags, databases: options.Databases, config: options.Config) -> None:
    """Teach an agent of MATS to prefer its right replies to its wrong ones, in rounds."""
    _train("orpo", flags, databases, config)


def _train(
    objective: Objective,
    flags: TrainingFlags,
    databases: options.Databases,
    config: options.Config,
    reward: str | None = None,
) -> None:
    backend = flags.backend or ("openrlhf" if flags.ray_address else "local")
    _check(objective, backend, flags)
    settings = config.settings(options.PipelineFlags(max_turns=flags.max_turns))
    recipe = RECIPES[flags.recipe or ("mats" if flags.agent in MATS else settings.pipeline.recipe)]
    REWARDS[reward := reward or recipe.reward]  # a bad one is refused before any data is made
    job = job_of(objective, flags.agent, recipe)
    style = flags.style or _default_style(flags.tokenizer or flags.model)
    plan = Plan(
        objective=objective,
        job=job,
        model=flags.model,
        style=trained_style(job, flags.tokenizer or flags.model, style),
        out=flags.out if backend == "openrlhf" else flags.out.expanduser().resolve(),
        tuning=tune(objective, job, recipe, backend, settings.training),
        reward=reward,
        max_turns=settings.pipeline.max_turns,
        shown=flags.schema,
        source=flags.source,
        steps=flags.steps,
        resume=flags.resume,
    )
    settings.limits.enforce("max_turns", plan.max_turns, "The number of turns")
    if backend == "local" and plan.tuning.tracker == "wandb" and not find_spec("wandb"):
        raise InputError("training.tracker=wandb needs its client: pip install wandb")
    if plan.source == "rollouts" and not (objective == "sft" and job in WRITERS):
        raise InputError("--from rollouts is for the SFT of the generation agent or the planner.")

    writer = job if job in WRITERS else recipe.writer
    engine = settings.engine(settings.agent(role_for(writer)).engine)
    if settings.engine(settings.agent(role_for(job)).engine).thinking:
        raise InputError(THINKING)
    served = flags.engine_url or (writer != job and (engine.model or engine.urls))
    generating = options.PipelineFlags(
        model=flags.generator or (None if served else flags.model),
        engine_url=flags.engine_url,
        style=style if writer == job else None,
        grounder="ranker",
    )
    settings = _with_addresses(databases.added_to(config.settings(generating)), flags)

    from marsql.cli.training_run import Training

    run = Training(plan, settings, flags.questions, writer, flags.skip_missing, flags.dry_run)
    if backend == "local":
        run.here()
    else:
        run.on_cluster(flags.tokenizer or flags.model)


def _default_style(model: str) -> str | None:
    """None for a model with its own. Nothing is loaded yet, so this can only go by the name."""
    if own_style(model):
        return None
    name = model.lower()
    return "chat" if "smollm3" in name else "guided" if "smollm" in name else "mars"


def _check(objective: Objective, backend: Backend, flags: TrainingFlags) -> None:
    if backend == "openrlhf" and objective == "orpo":
        raise InputError("OpenRLHF has no ORPO. Use --backend local.")
    if backend == "local" and (flags.ray_address or flags.tokenizer):
        raise InputError("--ray-address and --tokenizer are for --backend openrlhf.")
    if not all(map(find_spec, ["trl", "peft"] if backend == "local" else ["transformers"])):
        raise InputError('Training needs the `train` extra: pip install ".[train]"')


def _with_addresses(settings: Settings, flags: TrainingFlags) -> Settings:
    urls = {"ray_address": flags.ray_address, "sandbox_url": flags.sandbox_url}
    given = settings.training.model_dump() | {name: url for name, url in urls.items() if url}
    return settings.model_copy(update={"training": check_settings({"training": given}).training})


app = Typer(help="Train marsql's models on questions with gold SQL.")
for command in (sft, grpo, orpo, ranker.ranker):
    app.command()(options.grouped(command))
for control in (jobs.status, jobs.logs, jobs.stop):
    app.command(rich_help_panel="Jobs on a Ray cluster")(options.grouped(control))
