"""`marsql feedback`: its commands for curators, and `export`."""

import json
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from marsql.cli import curating, options
from marsql.cli.display import counted, err, plain
from marsql.configuration import with_one_database
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.ports import Task
from marsql_core.prompting.briefing import knowledge
from marsql_core.settings.sections import Settings
from marsql_evaluation.files import replace_file
from marsql_sandbox.origins import origin_of

if TYPE_CHECKING:
    from marsql_orchestrator.store import Pair, Store

app = typer.Typer(help="What users have confirmed and corrected.")
for _name, _command in curating.COMMANDS.items():
    app.command(_name)(options.grouped(_command))


@app.command()
@options.grouped
def export(
    out: Annotated[Path, typer.Option(metavar="QUESTIONS.jsonl", help="`-` prints it.")],
    config: options.Config,
    database: Annotated[
        str | None, typer.Option(metavar="DB", help="Only this one's: a name, a path or a URL.")
    ] = None,
    tenants: Annotated[
        bool, typer.Option("--tenants", help="Also those that serve one tenant only.")
    ] = False,
) -> None:
    """Write the confirmed pairs of every key as a questions file, for `eval` and `train`."""
    from marsql_core.knowledge.wording import is_timeless
    from marsql_orchestrator.store import Store

    settings = config.settings()
    with closing(Store(settings.store, settings.home)) as store:
        every = _chosen(store, settings, database)
    pairs = [pair for pair in every if tenants or pair.shared or not pair.tenant]
    if private := len(every) - len(pairs):
        note = "that a tenant confirmed and no curator shared. --tenants includes them."
        err.print(f"Left out {counted(private, 'question')} {note}", soft_wrap=True)
    if not pairs:
        raise InputError("The store has nothing confirmed. Check store.url and --database.")
    _warn_of_namesakes(pairs)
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


def _chosen(store: "Store", settings: Settings, db: str | None) -> "list[Pair]":
    """A configured name, a path and a URL get the pairs that would answer questions there."""
    from marsql_orchestrator.store import Audience

    by_name = [pair for pair in store.feedback.pairs() if db in (None, pair.database)]
    if db is None or (by_name and db not in settings.databases):
        return by_name
    settings, name = with_one_database(settings, db)
    origin = origin_of(settings.databases[name]).model_dump()
    return [
        pair
        for tenant in sorted({pair.tenant for pair in store.feedback.pairs()} | {""})
        for pair in store.feedback.pairs(audience=Audience(**origin, tenant=tenant))
        if (pair.database, pair.tenant) == (name, tenant)
    ]


def _warn_of_namesakes(pairs: "list[Pair]") -> None:
    """A questions file has only a database's name."""
    places: defaultdict[str, set[str]] = defaultdict(set)
    for pair in pairs:
        if pair.location:
            places[pair.database].add(pair.location)
    for name, locations in places.items():
        if len(locations) > 1:
            listed = ", ".join(sorted(locations))
            warning = f"The pairs of {name!r} are from {listed}. If these differ, give --database."
            err.print(plain(warning), soft_wrap=True)
