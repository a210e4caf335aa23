"""`marsql demo` and `marsql ask`."""

import asyncio
import shlex
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from typing import Annotated

import typer

from marsql import sample
from marsql.assembly import Assembly
from marsql.cli import options
from marsql.cli.csv_output import Format, OutputFormat, print_csv, wants_csv
from marsql.cli.display import err, plain, show_answer, show_doubts
from marsql.cli.progress import live_progress
from marsql.configuration import with_one_database
from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.ports import Grounder, Pipeline
from marsql_core.http.public_client import PipelineClient
from marsql_core.methods.choices import resolve_choices
from marsql_core.settings.sections import DEMO_MODEL, EngineSettings, Settings


@asynccontextmanager
async def open_pipeline(
    settings: Settings, server: str | None, grounder: Grounder | None = None
) -> AsyncIterator[Pipeline]:
    """A server's pipeline, or one in this process with its databases checked and models loaded."""
    if server:
        key = settings.api_key.get_secret_value() if settings.api_key else None
        async with aclosing(PipelineClient(server, key, settings.user)) as client:
            yield client
        return
    async with Assembly(settings, watched=err.is_terminal) as assembly:
        if grounder:
            assembly.grounder = grounder
        pipeline = assembly.pipeline
        await assembly.verify_databases()
        with err.status("Loading the model"):
            await assembly.load_models()
        yield pipeline


def _answer(
    settings: Settings, server: str | None, question: Question, as_json: bool, as_csv: bool = False
) -> None:
    async def run() -> Answer:
        async with open_pipeline(settings, server) as pipeline:
            with live_progress() as listener:
                return await pipeline.ask(question, listener)

    answer = asyncio.run(run())
    if as_json:
        print(answer.model_dump_json())
    elif as_csv:
        show_doubts(answer)
        if answer.summary:
            err.print(plain(answer.summary), soft_wrap=True)
        if answer.sql and answer.result:
            err.print(plain(answer.sql), soft_wrap=True)
            print_csv(answer.result)
    else:
        show_answer(answer)
    if answer.status != "answered":
        raise typer.Exit(1)


def demo(config: options.Config, as_json: options.Json = False) -> None:
    """Answer a question about a sample database with a small model, on this machine."""
    try:
        path = sample.create_sample(home := config.settings().home)
    except OSError as error:
        raise InputError(f"Cannot write the sample database ({error}). Set MARSQL_HOME.") from None
    # The demo is the same everywhere, whatever engines and agents are configured.
    laptop = Settings(home=home, engines={"default": EngineSettings(model=DEMO_MODEL)})
    settings, name = with_one_database(laptop.without_store(), str(path))
    err.print(f"{DEMO_MODEL} is only a taste: small, and often wrong.")
    err.print(plain(f"\n{sample.QUESTION}\n", "bold"))
    _answer(settings, None, Question(database=name, question=sample.QUESTION, seed=0), as_json)
    own = f"marsql ask {shlex.quote(str(path))} 'How many shops are there?'"
    err.print(plain(f"\nAsk your own: {own} --model {DEMO_MODEL}"), soft_wrap=True)


def ask(
    db: options.Db,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In plain language.")],
    pipeline: options.PipelineFlags,
    config: options.Config,
    evidence: Annotated[str | None, typer.Option(help="Knowledge that the question needs.")] = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="Any name: its questions follow each other.")
    ] = None,
    memory: Annotated[bool, typer.Option(help="Use what was confirmed before.")] = True,
    clarify: options.Clarify = False,
    summary: options.Summary = False,
    show_trajectories: Annotated[
        bool, typer.Option("--include-trajectories", help="With --json, add every trajectory.")
    ] = False,
    server: options.Server = None,
    output: Format = OutputFormat.TABLE,
    as_json: options.Json = False,
) -> None:
    """Answer a question with SQL that has been run and checked."""
    settings = config.settings(None if server else pipeline)  # a server has its own plug-ins
    if not server:
        settings, db = with_one_database(settings, db)
    as_csv = wants_csv(output, as_json)
    asked = Question.checked(
        max_rows=settings.limits.max_rows if as_csv else None,
        database=db,
        question=question,
        evidence=evidence,
        conversation_id=conversation,
        memory=memory,
        clarify=clarify,
        summary=summary,
        user=settings.user,
        include_trajectories=show_trajectories,
        **(pipeline.request_fields() if server else {}),
    )
    if not server:
        resolve_choices(asked, settings.pipeline, settings.limits)  # refuse before a model loads
    _answer(settings, server, asked, as_json, as_csv)
