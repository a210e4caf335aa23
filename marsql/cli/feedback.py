"""`marsql feedback export`."""

import json
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from marsql.cli import options
from marsql.cli.display import counted, err, plain
from marsql_core.briefing import knowledge
from marsql_core.errors import InputError
from marsql_core.ports import Task
from marsql_evaluation.files import replace_file

app = typer.Typer(help="What users have confirmed and corrected.")


@app.command()
@options.grouped
def export(
    out: Annotated[Path, typer.Option(metavar="QUESTIONS.jsonl", help="`-` prints it.")],
    config: options.Config,
    database: Annotated[str | None, typer.Option(metavar="NAME", help="Only this one's.")] = None,
) -> None:
    """Write the confirmed pairs of every key as a questions file, for `eval` and `train`."""
    from marsql_orchestrator.memory.wording import is_timeless
    from marsql_orchestrator.store import Store

    settings = config.settings()
    with closing(Store(settings.store, settings.home)) as store:
        pairs = [pair for pair in store.pairs() if database in (None, pair.database)]
    if not pairs:
        raise InputError("The store has nothing confirmed. Check store.url and --database.")
    lines = []
    for pair in pairs:
        asked = {"database": pair.database, "question": pair.question}
        # With its conversation and its date as evidence, a question stands alone.
        evidence = knowledge(Task(**asked, evidence=pair.evidence, earlier=pair.earlier))
        if not is_timeless(f"{pair.question}\n{pair.evidence}", pair.sql):
            evidence = f"Today is {pair.today}.\n{evidence}".strip()
        lines.append(json.dumps(asked | {"evidence": evidence, "sql": pair.sql, "note": pair.note}))
    text = "".join(f"{line}\n" for line in lines)
    if out == Path("-"):
        print(text, end="")
    else:
        replace_file(out, text.encode())
        err.print(plain(f"{out} has {counted(len(pairs), 'question')}."), soft_wrap=True)
