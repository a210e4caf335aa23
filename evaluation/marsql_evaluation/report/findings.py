"""All that the page says about one run."""

from dataclasses import dataclass

from marsql_core.contracts.errors import InputError
from marsql_evaluation.records import Metric, Record
from marsql_evaluation.report.curves import Curves, accuracy_curves
from marsql_evaluation.report.misses import Miss, find_misses
from marsql_evaluation.runs import Header, Run
from marsql_evaluation.summary import Score, summarise

MOST_TURN_CHARACTERS = 20_000_000
"""Past this, a browser is slow to open the page, so a miss keeps only its telling turns."""


@dataclass(frozen=True)
class RunFindings:
    number: int
    """The run's place on the page, from 1."""
    name: str
    header: Header
    done: int
    """How many of the planned questions the file holds."""
    marked: list[Record]
    score: Score
    curves: Curves | None
    misses: list[Miss]
    abridged: bool
    """Turns are shown only for the picked query and for the best one that is right."""


def examine(run: Run, metric: Metric, number: int, name: str) -> RunFindings:
    marked = [record for record in run.records if metric in record.marks]
    if not marked:
        raise InputError(
            f"No question in {run.path} is scored under `{metric}`. "
            "A report needs questions that have their gold SQL and their database."
        )
    misses = find_misses(marked, metric)
    return RunFindings(
        number=number,
        name=name,
        header=run.header,
        done=len(run.records),
        marked=marked,
        score=summarise(run.records, metric, run.header.oracle_schema),
        curves=accuracy_curves(marked, metric),
        misses=misses,
        abridged=_turn_characters(misses) > MOST_TURN_CHARACTERS,
    )


def _turn_characters(misses: list[Miss]) -> int:
    return sum(
        len(turn.thought) + len(turn.sql or "") + len(turn.observation or "")
        for miss in misses
        for attempt in miss.attempts
        for route in attempt.routes
        for turn in route[0].turns
    )
