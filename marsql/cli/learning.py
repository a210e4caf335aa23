"""`marsql learn`."""

import asyncio
import json
from hashlib import sha256
from pathlib import Path
from typing import Annotated

from typer import Option

from marsql.assembly import Assembly
from marsql.cli import options
from marsql.cli.display import complain, counted, err, out, plain
from marsql.cli.progress import counting
from marsql.configuration import with_one_database
from marsql.learning.findings import Findings
from marsql.learning.journal import open_steps
from marsql.learning.learner import Learner
from marsql.learning.output import knowledge_file, write_beside_edits
from marsql.learning.questions.synthesis import SyntheticQuestion
from marsql.learning.reader import Reader
from marsql.learning.sources import files_in, read_sources
from marsql.learning.wording import Drafter
from marsql_core.contracts.errors import InputError

MOST_QUESTIONS = 100_000
SYNTHETIC_EXAMPLES = 300
SKIPPED_SHOWN = 5


def learn(
    *,
    db: options.Db,
    folder: Annotated[Path, Option("--out", metavar="DIR", help="Where to write.")],
    sources: Annotated[
        list[Path] | None,
        Option("--from", metavar="PATH", help="A dbt project, .sql files or a query log."),
    ] = None,
    questions: Annotated[
        int, Option(min=0, max=MOST_QUESTIONS, metavar="N", help="How many to write.")
    ] = 1_000,
    no_model: Annotated[bool, Option("--no-model", help="Work by rule alone.")] = False,
    server: options.Server = None,
    pipeline: options.PipelineFlags,
    config: options.Config,
) -> None:
    """Study a database, and write a knowledge file and training questions to review."""
    if server:
        raise InputError("learn reads the database itself, so it cannot go with --server.")
    settings, name = with_one_database(config.settings(pipeline).without_store(), db)
    # What is learned must not rest on what an earlier run wrote, which may not be there yet.
    database = settings.databases[name].model_copy(update={"knowledge": None})
    settings = settings.model_copy(update={"databases": {name: database}})
    findings, seed = Findings(), settings.pipeline.seed or 0
    files = files_in(sources or [], settings.limits, findings)

    async def work() -> None:
        async with Assembly(settings) as assembly:
            await assembly.verify_databases()
            schema = await assembly.sandbox.schema(name)
            reader = Reader(assembly.sandbox, schema, settings.limits, database.example_values)
            queries = await read_sources(files, set(sources or []), reader, findings)
            drafter = model = None
            if not no_model:
                with err.status("Loading the model"):
                    drafter, model = Drafter(assembly.writer), (await assembly.writer.info()).name
            stamps = [(str(file), file.stat().st_mtime_ns) for file in files]
            url = sha256(database.url.get_secret_value().encode()).hexdigest()
            inputs = [url, schema.column_names(), database.example_values, database.not_secret]
            with open_steps(folder, json.dumps([name, *inputs, stamps, model, seed])) as journal:
                if journal.resumed:
                    err.print("Going on from where the last run stopped.")
                learner = Learner(reader, journal, counting, findings)
                await learner.profile()
                await learner.study(queries)
                if drafter:
                    await learner.draft(drafter)
                made = await learner.ask(questions, seed)
                examples = made[:SYNTHETIC_EXAMPLES]
                knowledge = knowledge_file(schema, learner.profiles, findings, examples)
                contents = _contents(findings, len(schema.tables), len(examples))
                _write(folder, "knowledge.toml", knowledge, contents)
                made = await learner.reword(drafter, made) if drafter else made
                lines = "".join(f"{question.model_dump_json()}\n" for question in made)
                _write(folder, "questions.jsonl", lines, _questions(made, bool(drafter)))
        if len(made) < questions:
            complain("Warning", "The database has no more questions that find rows.", "yellow")

    asyncio.run(work())
    for reason, skipped in findings.skipped.items():
        out.print(plain(f"Skipped {len(skipped):,}, since {reason}:"), soft_wrap=True)
        for each in skipped[:SKIPPED_SHOWN] + ["..."] * (len(skipped) > SKIPPED_SHOWN):
            out.print(plain(f"  {each}"), soft_wrap=True)


def _write(folder: Path, name: str, text: str, contents: str) -> None:
    path = write_beside_edits(folder, name, text)
    out.print(plain(f"{path}: {contents}."), soft_wrap=True)
    if path.name != name:
        out.print(plain(f"  {folder / name} is yours, and was left as it is."), soft_wrap=True)


def _contents(findings: Findings, tables: int, synthetic: int) -> str:
    counts = {
        "join": sum(map(len, findings.foreign_keys().values())),
        "description": len(findings.descriptions),
        "draft": len(findings.drafts),
        "term": len(findings.terms),
        "standing rule": len(findings.usual_filters),
        "example": len(findings.examples),
        "synthetic example": synthetic,
    }
    found = [counted(count, what) for what, count in counts.items() if count]
    return ", ".join([f"{counted(tables, 'table')} profiled", *found])


def _questions(made: list[SyntheticQuestion], with_model: bool) -> str:
    worded = sum(question.worded_by != "rule" for question in made)
    return (
        counted(len(made), "synthetic question") + f", {worded:,} worded by the model" * with_model
    )
