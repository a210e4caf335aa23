"""`marsql eval`."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import typer
from pydantic import SecretStr
from typer import Argument, Option

from marsql.assembly import Assembly
from marsql.cli import options
from marsql.cli.asking import open_pipeline
from marsql.cli.comparing import compare
from marsql.cli.display import complain, counted, err, plain
from marsql.cli.progress import counting
from marsql.cli.question_files import Out, Questions, SkipMissing, protect, read_examples
from marsql.cli.replaying import select
from marsql.cli.scores import show_score, show_warnings
from marsql.testbed import open_testbed
from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.errors import InputError
from marsql_core.methods.choices import choose
from marsql_core.settings.sections import AuditSettings, Settings, StoreSettings
from marsql_evaluation import scoring
from marsql_evaluation.execution import Testbed
from marsql_evaluation.files import replace_file
from marsql_evaluation.formats.export import export as export_records
from marsql_evaluation.formats.predictions import had_oracle, read_predictions
from marsql_evaluation.formats.questions import questions_hash
from marsql_evaluation.grounding import ground_all, recall
from marsql_evaluation.marking import missing_databases
from marsql_evaluation.oracle import OracleGrounder
from marsql_evaluation.records import Metric, Record
from marsql_evaluation.report import render_report
from marsql_evaluation.running import Runner, conversations, request_fields, resume, settings_of
from marsql_evaluation.runs import Header, open_journal, read_run
from marsql_evaluation.summary import count_warnings, summarise

QUESTION_TIMEOUT_S = 3600.0
"""A question may wait long behind the others in flight, and a late answer is not a wrong one."""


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
        bool, Option("--oracle-schema", help="Show the model only the gold query's columns.")
    ] = False,
    memory: Annotated[
        bool, Option("--memory", help="Use confirmed answers and notes, as users do.")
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
    has_gold = any(example.sql for example in everything)
    if oracle_schema and not (has_gold or examples[0].origin):
        raise InputError(f"--oracle-schema needs gold SQL, and {questions} has none.")
    if memory and not (server or settings.store.enabled):
        raise InputError("--memory needs the store, and store.enabled is false.")
    if oracle_schema and (server or choose(settings.pipeline).grounder != "agent"):
        raise InputError("--oracle-schema takes the grounder's place, and cannot go with --server.")

    has_follow_ups = any(example.earlier for example in examples)
    if oracle_schema and has_follow_ups:
        raise InputError(f"--oracle-schema takes single questions, and {questions} has follow-ups.")

    async def work(used: Settings) -> None:
        async with open_testbed(settings) as testbed:
            await missing_databases(testbed, examples, skip=False)
            oracle = OracleGrounder(examples, testbed.sandbox) if oracle_schema else None
            async with open_pipeline(used, server, oracle) as opened:
                header = Header(
                    questions_file=questions.name,
                    questions_hash=questions_hash(everything),
                    planned=len(examples),
                    oracle_schema=oracle_schema,
                    memory=memory,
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
                    todo = conversations(examples, resume(journal, header))
                    done = len(examples) - sum(map(len, todo))
                    with counting("Questions", len(examples), done) as step:
                        runner = Runner(opened, testbed, journal, fields, step, has_gold)
                        await runner.run(todo, lanes)

    # Without --memory, conversations are kept apart from the user's own history.
    with TemporaryDirectory() as folder:
        apart = StoreSettings(enabled=has_follow_ups, url=SecretStr(f"{folder}/turns.sqlite"))
        fields = {"store": apart, "audit": AuditSettings()}
        asyncio.run(work(settings if memory else settings.model_copy(update=fields)))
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
    metric: Annotated[Metric, Option(help="What counts as right.")],
    fail_under: Annotated[
        float | None, Option(metavar="PERCENT", help="Exit with 1 if the score is lower.")
    ] = None,
    skip_missing: SkipMissing = False,
    as_json: options.Json = False,
    config: options.Config,
) -> None:
    """Score predictions, as a benchmark's own script would or as a person would."""
    if fail_under is not None and not 0 <= fail_under <= 100:
        raise InputError("--fail-under takes a percentage, from 0 to 100.")
    settings = databases.added_to(config.settings())
    examples = read_examples(questions, settings)
    if not any(example.sql for example in examples):
        raise InputError(f"{questions} has no gold SQL, so nothing can be scored.")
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
    if fail_under is not None and result.accuracy < fail_under:
        complain("Failed", f"{result.correct:,} of {result.total:,} is under {fail_under:g}%.")
        raise typer.Exit(1)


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
    metric: Annotated[Metric, Option(help="What counts as right.")] = "bird",
    config: options.Config,
) -> None:
    """Write one HTML page about a run, or about several side by side."""
    config.settings()
    protect(out, runs)
    replace_file(out, render_report([read_run(path) for path in runs], metric).encode())


app = typer.Typer(help="Measure a model on questions with gold SQL.")
for command in (run, score, compare, select, ground, export, report):
    app.command()(options.grouped(command))
