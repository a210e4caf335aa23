"""The files that evaluation and training read and write."""

from pathlib import Path
from typing import Annotated

from typer import Option

from marsql_core.contracts.errors import InputError
from marsql_core.settings.sections import Settings
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.records import Example
from marsql_evaluation.runs import is_run, read_run

Questions = Annotated[Path, Option("--questions", metavar="FILE", help="With their gold SQL.")]
Out = Annotated[Path, Option("--out", metavar="FILE", help="Where to write.")]
SkipMissing = Annotated[
    bool, Option("--skip-missing", help="Leave out questions whose database is missing.")
]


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
