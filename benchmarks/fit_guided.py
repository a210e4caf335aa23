"""Count again the cue costs of the `fit` selector, and print them beside the shipped ones.

    python -m benchmarks.fit_guided DB_DIR RUN... [--questions FILE]... [--metric bird]

Each RUN is a file that `marsql eval run` wrote for a small model on a TRAIN split. The costs
need no model: they are counted on the gold queries of the runs, and of any further train questions.
A figure for the new costs is cross-validated, with each database kept to one fold. Nothing is
changed, and nothing is timed.
"""

import argparse
import asyncio
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.fit_confidence import held_out_fits
from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.errors import MarsqlError
from marsql_core.sql.tree import parse
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.records import Example, Metric, Record
from marsql_evaluation.runs import read_run
from marsql_evaluation.scoring import score
from marsql_evaluation.summary import picks_right
from marsql_generation.revision.cues import CUES, ENGLISH

MOST_COST = 6.0

Costs = Mapping[tuple[str, bool], float]
"""By a cue's name and whether the question has its words: `unmet` if so, and else `unasked`."""
SHIPPED_COSTS: Costs = {
    (name, asked): cue.unmet if asked else cue.unasked
    for name, cue in CUES.items()
    for asked in (False, True)
}


@dataclass(frozen=True)
class CueMatches:
    database: str
    matches: dict[tuple[str, bool], bool]
    """With the keys of `Costs`: whether the query has the part just if the question asks for it."""


def log_loss(log_odds: float, happened: bool) -> float:
    return float(np.logaddexp(0, -log_odds if happened else log_odds))


def cue_matches(example: Example, sql: str) -> CueMatches:
    """No cue counts, as in `fit`, if the query cannot be read or the question is not English."""
    text, tree, matches = f"{example.question}\n{example.evidence}", parse(sql, "sqlite"), {}
    if tree and ENGLISH.search(text):
        for name, cue in CUES.items():
            asked = cue.asked(text)
            matches[name, asked] = asked == bool(cue.present(tree))
    return CueMatches(example.database, matches)


def fit_costs(golds: Iterable[CueMatches]) -> Costs:
    """The log odds that a gold query matches its question, with half a count added to each side."""
    counts = Counter(item for gold in golds for item in gold.matches.items())
    odds = {key: (counts[key, True] + 0.5) / (counts[key, False] + 0.5) for key in SHIPPED_COSTS}
    return {key: min(max(math.log(each), 0), MOST_COST) for key, each in odds.items()}


def reweighed(record: Record, costs: Costs) -> list[Trajectory]:
    """The trajectories with the fits that these costs would have given them."""

    def again(trajectory: Trajectory) -> Trajectory:
        if not (trajectory.sql and trajectory.fit):
            return trajectory
        matches = cue_matches(record.example, trajectory.sql).matches
        change = sum(SHIPPED_COSTS[key] - costs[key] for key in matches if not matches[key])
        return trajectory.replace(fit=trajectory.fit * math.exp(change))

    return list(map(again, record.trajectories))


def report_costs(records: Sequence[Record], more: Sequence[Example], metric: Metric) -> None:
    examples = {each.id: each for each in [*(record.example for record in records), *more]}
    golds = [cue_matches(example, example.sql) for example in examples.values()]
    new, held_out = fit_costs(golds), held_out_fits(golds, fit_costs)
    golds = [gold for gold in golds if gold.matches]
    print(f"\nCue costs, on {len(golds)} gold queries")
    print(f"{'':12}{'unasked':>8}{'new':>6}{'unmet':>8}{'new':>6}")
    for name in CUES:
        pairs = (
            f"{SHIPPED_COSTS[name, asked]:8.1f}{new[name, asked]:6.1f}" for asked in (False, True)
        )
        print(f"{name:12}{''.join(pairs)}")
    for name, costs in [("shipped", dict.fromkeys(held_out, SHIPPED_COSTS)), ("new", held_out)]:
        loss = fmean(
            sum(log_loss(costs[gold.database][key], met) for key, met in gold.matches.items())
            for gold in golds
        )
        again = (r.replace(trajectories=reweighed(r, costs[r.example.database])) for r in records)
        right = sum(picks_right(record, metric, "fit") for record in again)
        print(f"{name}: log loss {loss:.3f} a query; `fit` picks {right} of {len(records)} right")


async def marked(databases: Path, runs: Sequence[Path], metric: Metric) -> list[Record]:
    async with open_testbed(with_databases(configure(), [], databases)) as testbed:
        records = [
            record
            for path in runs
            for record in await score(testbed, read_run(path).records, metric, skip_missing=True)
        ]
    return [r for r in records if not r.skipped and r.marks[metric].picked != "gold_failed"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("databases", type=Path)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--questions", type=Path, action="append", default=[])
    parser.add_argument("--metric", choices=["spider", "bird"], default="spider")
    given = parser.parse_args()
    try:
        more = [example for path in given.questions for example in read_questions(path)]
        records = asyncio.run(marked(given.databases, given.runs, given.metric))
        report_costs(records, more, given.metric)
    except MarsqlError as error:
        parser.exit(error.exit_status, f"Error: {error}\n")


if __name__ == "__main__":
    main()
