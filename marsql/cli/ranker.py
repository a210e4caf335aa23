"""`marsql train ranker`."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from marsql.assembly import Assembly
from marsql.cli import options
from marsql.cli.display import counted, err, plain
from marsql.cli.progress import counting
from marsql.cli.question_files import Out, protect, read_examples
from marsql.configuration import with_databases
from marsql_core.contracts.errors import InputError
from marsql_core.settings.sections import Settings
from marsql_evaluation.files import replace_file

if TYPE_CHECKING:
    from marsql_trainer.ranker.questions import LabelledQuestion


def ranker(
    *,
    questions: Annotated[
        list[Path], Argument(metavar="QUESTIONS...", help="With their gold SQL; one file or more.")
    ],
    db: Annotated[
        list[str] | None, Option(metavar="NAME=DB", help="A database; may be repeated.")
    ] = None,
    db_dir: Annotated[
        list[Path] | None,
        Option(metavar="DIR", help="A folder of NAME.sqlite or NAME/NAME.sqlite; may be repeated."),
    ] = None,
    out: Out,
    config: options.Config,
) -> None:
    """Fit the grounding ranker's weights, for the setting grounding.weights."""
    if find_spec("lightgbm") is None:
        raise InputError("Fitting needs LightGBM: install marsql with its `train` extra.")
    from marsql_trainer.ranker.fitting import STEPS, fit
    from marsql_trainer.ranker.questions import read_labelled

    protect(out, questions)
    settings = _with_folders(config.settings(), db or [], db_dir or [])
    everything = [example for path in questions for example in read_examples(path, settings)]
    examples = [example for example in everything if example.database in settings.databases]
    if missing := {example.database for example in everything} - settings.databases.keys():
        left_out = counted(len(everything) - len(examples), "question")
        err.print(plain(f"Left out {left_out}, for want of: {', '.join(sorted(missing))}."))

    async def read() -> "list[LabelledQuestion]":
        async with Assembly(settings) as assembly:
            with counting("Databases", len({e.database for e in examples}), 0) as step:
                return await read_labelled(assembly.sandbox, examples, step)

    labelled = asyncio.run(read())
    with counting("Fitting", STEPS, 0) as step:
        replace_file(out, fit(labelled, step).to_bytes())
    learnt = counted(sum(bool(one.gold) for one in labelled), "question")
    err.print(plain(f"{out} has weights fitted on {learnt}."))


def _with_folders(settings: Settings, specs: list[str], folders: list[Path]) -> Settings:
    seen: set[str] = set()
    for folder in folders:
        names = with_databases(Settings(), [], folder).databases.keys()
        if twice := seen & names:
            raise InputError(f"Two of the folders have a database named {min(twice)!r}.")
        seen |= names
        settings = with_databases(settings, [], folder)
    return with_databases(settings, specs, None)
