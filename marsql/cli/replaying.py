"""`marsql eval select`."""

import asyncio
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument

from marsql.assembly import Assembly
from marsql.cli import options
from marsql.cli.display import counted, err, plain
from marsql.cli.question_files import Out, Questions, SkipMissing, protect, read_examples
from marsql.cli.scores import show_warnings
from marsql.testbed import open_testbed
from marsql_core.contracts.choices import Choices, Method
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.jobs import Job
from marsql_core.http.clients import ServedAgentsClient
from marsql_core.http.public_client import PipelineClient
from marsql_core.methods.choices import choose
from marsql_core.selection.selectors import SELECTORS
from marsql_evaluation import scoring, selecting
from marsql_evaluation.formats.predictions import had_oracle, read_predictions
from marsql_evaluation.formats.questions import questions_hash
from marsql_evaluation.marking import mark, with_gold_columns
from marsql_evaluation.records import Metric, Record
from marsql_evaluation.runs import Header, Run, write_run
from marsql_evaluation.summary import count_warnings


def select(
    *,
    candidates: Annotated[
        list[Path], Argument(metavar="CANDIDATES...", help="Runs or prediction files.")
    ],
    questions: Questions,
    databases: options.Databases,
    out: Out,
    skip_missing: SkipMissing = False,
    server: options.Server = None,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Pick again among saved candidates, or among several systems' answers."""
    protect(out, [*candidates, questions])
    given = pipeline.request_fields() if server else {}
    settings = databases.added_to(config.settings(pipeline))
    examples = read_examples(questions, settings)
    files = [read_predictions(path, examples) for path in candidates]
    pooled = selecting.pool(files, pipeline.trajectories)
    used: dict[str, Any] = {"candidates": [path.name for path in candidates]}

    async def work() -> list[Record]:
        async with open_testbed(settings) as testbed, Assembly(settings) as assembly:
            choices, served = choose(settings.pipeline), None
            if server:
                key = settings.api_key.get_secret_value() if settings.api_key else None
                choices = await _choices_of(assembly.own(PipelineClient(server, key)), given)
                served = assembly.own(ServedAgentsClient(server, key))
            recorded = choices.model_dump(include={"selector", "early_stop", "min_confidence"})
            used["choices"] = recorded | {"trajectories": pipeline.trajectories}
            records = await scoring.set_aside_missing(testbed, pooled, skip_missing)
            jobs = _jobs(choices, records, bool(server or pipeline.model or pipeline.engine_url))
            validator = (served or assembly.validator) if jobs else None
            if validator:
                used["agents"] = {job: (await validator.setup(job)).model_dump() for job in jobs}
            needs_ranker = SELECTORS[choices.selector].needs == "fits"
            grounder = (served or assembly.grounder) if needs_ranker else None
            records = await selecting.select(testbed, records, choices, validator, grounder)
            for metric in get_args(Metric) if any(example.sql for example in examples) else ():
                records = await mark(testbed, records, metric)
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


async def _choices_of(server: PipelineClient, given: dict[str, Any]) -> Choices:
    method = Method(**{name: given.get(name) for name in Method.model_fields})
    return (await server.setup(method)).choices.replace(**given)


def _jobs(choices: Choices, records: list[Record], model_is_named: bool) -> list[Job]:
    """What a model must do for these records."""
    selector = SELECTORS[choices.selector]
    saved = [trajectory for record in records for trajectory in record.trajectories]
    if selector.needs == "fits" and all(trajectory.fit is None for trajectory in saved):
        raise InputError(
            f"--selector {choices.selector} needs a run that was grounded: these have no fits."
        )
    jobs: list[Job] = ["selector"] if selector.compare else []
    if selector.needs == "scores" and (model_is_named or selecting.lacks_scores(records)):
        err.print("The verifier scores every candidate; --selector vote needs no model.")
        jobs.append("validation")
    return jobs
