"""`marsql eval`."""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from marsql.assembly import Assembly
from marsql.cli import options
from marsql.cli.asking import open_pipeline
from marsql.cli.display import counted, err, plain
from marsql.cli.progress import counting
from marsql.cli.scores import show_score, show_warnings
from marsql.testbed import open_testbed
from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.jobs import Job
from marsql_core.methods.choices import choose
from marsql_core.selection.selectors import SELECTORS
from marsql_core.settings.sections import Settings
from marsql_evaluation import scoring, selecting
from marsql_evaluation.execution import Testbed
from marsql_evaluation.files import replace_file
from marsql_evaluation.formats.export import export as export_records
from marsql_evaluation.formats.predictions import had_oracle, read_predictions
from marsql_evaluation.formats.questions import questions_hash, read_questions
from marsql_evaluation.grounding import ground_all, recall
from marsql_evaluation.marking import mark, missing_databases, with_gold_columns
from marsql_evaluation.oracle import OracleGrounder
from marsql_evaluation.records import Example, Metric, Record
from marsql_evaluation.report import render_report
from marsql_evaluation.running import Runner, request_fields, resume, settings_of
from marsql_evaluation.runs import Header, Run, is_run, open_journal, read_run, write_run
from marsql_evaluation.summary import count_warnings, summarise

QUESTION_TIMEOUT_S = 3600.0
"""A question may wait long behind the others in flight, and a late answer is not a wrong one."""

Questions = Annotated[Path, Option("--questions", metavar="FILE", help="With their gold SQL.")]
Out = Annotated[Path, Option("--out", metavar="FILE", help="Where to write.")]
SkipMissing = Annotated[
    bool, Option("--skip-missing", help="Leave out questions whose database is missing.")
]


def run(
    *,
    questions: Annotated[Path, Argument(metavar="QUESTIONS", help="JSON, CSV or Parquet.")],
    databases: options.Databases,
    out: Out,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N.")] = None,
    concurrency: Annotated[
        int | None, Option(min=1, help="Questions in flight. Default: 8, or 2 if embedded")
    ] = None,
    oracle_schema: Annotated[
        bool, Option("--oracle-schema", help="Show the gold columns of MARS-SQL's prompts.")
    ] = False,
    server: options.Server = None,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Ask every question and record each trajectory. Run it again to resume."""
    settings = databases.added_to(config.settings(None if server else pipeline))
    everything = read_examples(questions, settings)
    examples = everything[:limit]
    given = pipeline.request_fields() if server else {}
    if oracle_schema and (server or choose(settings.pipeline).grounder != "agent"):
        raise InputError("--oracle-schema takes the grounder's place, and cannot go with --server.")

    async def work() -> None:
        async with open_testbed(settings) as testbed:
            await missing_databases(testbed, examples, skip=False)
            oracle = OracleGrounder(examples, testbed.sandbox) if oracle_schema else None
            async with open_pipeline(settings.without_store(), server, oracle) as opened:
                header = Header(
                    questions_file=questions.name,
                    questions_hash=questions_hash(everything),
                    planned=len(examples),
                    oracle_schema=oracle_schema,
                    settings=await settings_of(opened, given, examples),
                )
                embedded = any(
                    job["model"]["embedded"] for job in header.settings["agents"].values()
                )
                lanes = concurrency or (2 if embedded else 8)
                lanes = lanes if server else min(lanes, settings.limits.questions)
                timeout_s = settings.limits.question_timeout_s or QUESTION_TIMEOUT_S
                fields = request_fields(header) | {"timeout_s": timeout_s}
                with open_journal(out) as journal:
                    todo = [(index, examples[index]) for index in resume(journal, header)]
                    with counting("Questions", len(examples), len(examples) - len(todo)) as step:
                        runner = Runner(opened, testbed, journal, fields, step)
                        await runner.run(todo, lanes)

    asyncio.run(work())
    records = read_run(out).records
    show_warnings(count_warnings(records))
    err.print(plain(f"{out} has {counted(len(records), 'question')}."))


def score(
    *,
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A run, or a benchmark's prediction file.")
    ],
    questions: Questions,
    databases: options.Databases,
    metric: Annotated[Metric, Option(help="Whose official rules to apply.")],
    skip_missing: SkipMissing = False,
    as_json: options.Json = False,
    config: options.Config,
) -> None:
    """Score predictions as the official scripts would."""
    settings = databases.added_to(config.settings())
    examples = read_examples(questions, settings)
    records = read_predictions(predictions, examples)
    if len(records) < len(examples):
        err.print(f"The run covers {len(records):,} of the {len(examples):,} questions.")

    async def work() -> list[Record]:
        async with open_testbed(settings) as testbed:
            return await scoring.score(testbed, records, metric, skip_missing)

    result = summarise(asyncio.run(work()), metric, had_oracle(predictions))
    if as_json:
        print(result.model_dump_json())
    else:
        show_score(result)


def select(
    *,
    candidates: Annotated[
        list[Path], Argument(metavar="CANDIDATES...", help="Runs or prediction files.")
    ],
    questions: Questions,
    databases: options.Databases,
    out: Out,
    skip_missing: SkipMissing = False,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Pick again among saved candidates, or among several systems' answers."""
    protect(out, [*candidates, questions])
    settings = databases.added_to(config.settings(pipeline))
    examples = read_examples(questions, settings)
    files = [read_predictions(path, examples) for path in candidates]
    choices = choose(settings.pipeline)
    selector = SELECTORS[name := choices.selector]
    saved = [trajectory for file in files for record in file for trajectory in record.trajectories]
    if selector.needs == "fits" and all(trajectory.fit is None for trajectory in saved):
        raise InputError(f"--selector {name} needs a run that was grounded: these have no fits.")
    used: dict[str, Any] = {
        "choices": choices.model_dump(include={"selector", "early_stop", "min_confidence"})
        | {"trajectories": pipeline.trajectories},
        "candidates": [path.name for path in candidates],
    }

    async def work() -> list[Record]:
        async with open_testbed(settings) as testbed, aclosing(Assembly(settings)) as assembly:
            pooled = selecting.pool(files, pipeline.trajectories)
            records = await scoring.set_aside_missing(testbed, pooled, skip_missing)
            named = pipeline.model or pipeline.engine_url
            jobs: list[Job] = ["selector"] if selector.compare else []
            if selector.needs == "scores" and (named or selecting.lacks_scores(records)):
                err.print("The verifier scores every candidate; --selector vote needs no model.")
                jobs.append("validation")
            validator = assembly.validator if jobs else None
            if validator:
                used["agents"] = {job: (await validator.setup(job)).model_dump() for job in jobs}
            grounder = assembly.grounder if selector.needs == "fits" else None
            records = await selecting.select(testbed, records, choices, validator, grounder)
            records = await mark(testbed, await mark(testbed, records, "bird"), "spider")
            return [await with_gold_columns(testbed, record) for record in records]

    picked = asyncio.run(work())
    header = Header(
        questions_file=questions.name,
        questions_hash=questions_hash(examples),
        planned=len(picked),
        oracle_schema=any(map(had_oracle, candidates)),
        settings=used,
    )
    write_run(Run(out, header, picked))
    show_warnings(count_warnings(picked))
    skipped = sum(record.skipped for record in picked)
    left_out = f"; {skipped:,} were left out, their database being missing" if skipped else ""
    err.print(plain(f"{out} has {counted(len(picked) - skipped, 'question')}{left_out}."))


def ground(
    *,
    questions: Annotated[Path, Argument(metavar="QUESTIONS", help="JSON, CSV or Parquet.")],
    databases: options.Databases,
    out: Out,
    skip_missing: SkipMissing = False,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Write the tables and columns kept for each question. Default grounder: ranker."""
    protect(out, [questions])
    settings = databases.added_to(config.settings(pipeline))
    examples = read_examples(questions, settings)
    how = settings.pipeline.grounder or "ranker"

    async def work() -> list[Record]:
        async with Assembly(settings) as assembly:
            sandbox, grounder = assembly.sandbox, assembly.grounder
            testbed = Testbed(sandbox, settings.limits, {})
            missing = await missing_databases(testbed, examples, skip_missing)
            with err.status("Grounding"):
                return await ground_all(grounder, sandbox, examples, how, missing)

    records = asyncio.run(work())
    groundings = [record.grounding or Grounding(tables={}) for record in records]
    replace_file(out, "".join(f"{each.model_dump_json()}\n" for each in groundings).encode())
    show_warnings(count_warnings(records))
    err.print(plain(f"{out} has {counted(len(records), 'question')}."))
    if kept := recall(records):
        print(
            f"Of {counted(kept.questions, 'question')} with gold SQL, {kept.complete:.1%} keep "
            f"every gold table and column and {kept.tables:.1%} every gold table, "
            f"with {kept.mean_columns:.1f} columns on average."
        )


def export(
    *,
    run: Annotated[Path, Argument(metavar="RUN.jsonl")],
    form: Annotated[Literal["bird", "spider", "mars"], Option("--format", help="Whose format.")],
    out: Out,
    config: options.Config,
) -> None:
    """Write a run's answers as a benchmark's own scripts read them."""
    config.settings()
    protect(out, [run])
    saved = read_run(run)
    replace_file(out, export_records(saved.finished(), form, saved.header.oracle_schema))


def report(
    *,
    runs: Annotated[list[Path], Argument(metavar="RUN.jsonl...")],
    out: Out,
    metric: Annotated[Metric, Option(help="Whose official rules to apply.")] = "bird",
    config: options.Config,
) -> None:
    """Write one HTML page about a run, or about several side by side."""
    config.settings()
    protect(out, runs)
    replace_file(out, render_report([read_run(path) for path in runs], metric).encode())


def read_examples(questions: Path, settings: Settings) -> list[Example]:
    """With a single database, a file need not name it."""
    only, *others = settings.databases or [None]
    if only is None:
        raise InputError("There is no database. Give --db-dir DIR or --db NAME=DB.")
    return read_questions(questions, None if others else only)


def protect(out: Path, inputs: list[Path]) -> None:
    if out.resolve() in [path.resolve() for path in inputs]:
        raise InputError(f"--out would overwrite {out}, which is an input.")
    # What `select` wrote is quickly made again; what `run` wrote may have taken hours.
    if out.is_file() and is_run(out) and "candidates" not in read_run(out).header.settings:
        raise InputError(f"--out would overwrite the run {out}. Give another, or delete it.")


app = typer.Typer(help="Measure a model on questions with gold SQL.")
for command in (run, score, select, ground, export, report):
    app.command()(options.grouped(command))
