"""`marsql eval compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from marsql.cli import options
from marsql.cli.display import complain, counted, out, plain
from marsql_core.contracts.errors import InputError
from marsql_evaluation import comparisons
from marsql_evaluation.records import Metric, Record
from marsql_evaluation.runs import Run, read_run


def compare(
    *,
    base: Annotated[Path, Argument(metavar="BASE.jsonl", help="The run before a change.")],
    new: Annotated[Path, Argument(metavar="NEW.jsonl", help="The run after it.")],
    metric: Annotated[
        Metric | None, Option(help="Default: business, or bird for a run that predates it")
    ] = None,
    as_json: options.Json = False,
    config: options.Config,
) -> None:
    """List what a change won and lost. Exits with 1 if it lost more than chance explains."""
    config.settings()
    runs = read_run(base), read_run(new)
    recent = all(any("business" in record.marks for record in run.records) for run in runs)
    metric = metric or ("business" if recent else "bird")
    before, after = (_marked(run, metric) for run in runs)
    if (found := comparisons.compare(before, after, metric)) is None:
        raise InputError(f"{base} and {new} have no question in common.")
    changes = {
        "lost": [_change(each.right, each.missed) for each in found.only_first],
        "won": [_change(each.missed, each.right) for each in found.only_second],
    }
    unpaired = len(before) + len(after) - 2 * found.first.total
    cautions = {
        f"{counted(unpaired, 'question')} in only one run left out.": unpaired,
        f"The gold SQL of {counted(found.other_gold, 'question')} differs.": found.other_gold,
        "Only one run was shown the gold columns.": len({r.header.oracle_schema for r in runs}) - 1,
    }
    for caution in filter(cautions.get, cautions):
        complain("Warning", caution, "yellow")
    if as_json:
        shares = {"base": found.first.model_dump(), "new": found.second.model_dump()}
        verdict = {"p_value": found.p_value, "regression": found.is_regression}
        print(json.dumps({"metric": metric, **shares, **changes, **verdict}))
    else:
        for kind, listed in changes.items():
            for change in listed:
                out.print(plain(f"{kind.title()}: {change['question']}", "bold"))
                for run in ("base", "new"):
                    out.print(plain(f"  {run:>4}: {change[run] or '(no answer)'}"), soft_wrap=True)
        out.print(
            f"{found.first.accuracy:.1f}% to {found.second.accuracy:.1f}% under the {metric} "
            f"metric, on {counted(found.first.total, 'question')}: {len(changes['won'])} won, "
            f"{len(changes['lost'])} lost (exact McNemar p = {found.p_value:.2g})",
            soft_wrap=True,
        )
    if found.is_regression:
        complain("Failed", "More was lost than chance explains.")
        raise typer.Exit(1)


def _marked(run: Run, metric: Metric) -> list[Record]:
    if marked := [record for record in run.finished() if metric in record.marks]:
        return marked
    raise InputError(f"No question in {run.path} is scored under `{metric}`.")


def _change(before: Record, after: Record) -> dict[str, str | None]:
    asked = after.example.model_dump(include={"database", "question"})
    return asked | {"base": before.sql, "new": after.sql}
