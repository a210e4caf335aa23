"""Selectors and early stop, replayed on saved candidates. Nothing here is timed.

Several prediction files are pooled as one system's samples, and weighed by the ranker. One run is
taken as it is. Early stop is averaged over random orders of the samples.

    python -m benchmarks.selection QUESTIONS DB_DIR CANDIDATES...
"""

import asyncio
import random
import sys
from pathlib import Path
from statistics import fmean

from marsql.assembly import Assembly
from marsql.configuration import configure, with_databases
from marsql.testbed import open_testbed
from marsql_core.contracts.ports import GroundingRequest, Rollout
from marsql_core.methods.choices import choose
from marsql_core.selection.early_stop import replay
from marsql_core.selection.ranking import rank
from marsql_core.settings.sections import PipelineSettings
from marsql_evaluation import scoring, selecting
from marsql_evaluation.formats.predictions import read_predictions
from marsql_evaluation.formats.questions import read_questions
from marsql_evaluation.marking import mark
from marsql_evaluation.records import Record
from marsql_evaluation.statistics import mcnemar
from marsql_evaluation.summary import picks_right, selectors_for
from marsql_generation.revision import fit

ORDERS = 20
VOTE = choose(PipelineSettings(selector="vote"))


async def with_fits(assembly: Assembly, record: Record) -> Record:
    example = record.example
    task = example.task
    grounded = await assembly.grounder.ground(GroundingRequest(task=task, grounder="ranker"))
    rollout = Rollout(
        task=task,
        grounded_schema=await assembly.sandbox.schema(example.database),
        values=grounded.values,
        relevance=grounded.relevance,
        number=0,
        seed=0,
        max_turns=1,
    )
    weighed = [t.replace(fit=fit(t.sql or "", rollout)) for t in record.trajectories]
    return record.replace(trajectories=weighed)


async def load(questions: Path, databases: Path, files: list[Path]) -> list[Record]:
    settings = with_databases(configure(), [], databases)
    examples = read_questions(questions, None)
    pooled = selecting.pool([read_predictions(path, examples) for path in files], None)
    async with open_testbed(settings) as testbed, Assembly(settings) as assembly:
        records = await scoring.set_aside_missing(testbed, pooled, skip_missing=True)
        records = await selecting.select(testbed, [r for r in records if not r.skipped], VOTE)
        if files[1:]:
            records = [await with_fits(assembly, record) for record in records]
        return await mark(testbed, records, "spider")


def written(trajectories) -> int:
    return sum(trajectory.usage.completion_tokens for trajectory in trajectories)


def stopped_early(record: Record, selector: str, order: random.Random | None) -> tuple[int, ...]:
    """The samples and new tokens used, and whether the early pick and the full pick are right."""
    outcomes = record.marks["spider"].trajectories
    places = list(range(len(outcomes)))
    if order:
        order.shuffle(places)
    samples = [record.trajectories[place].replace(number=n) for n, place in enumerate(places)]

    def right(some: list) -> bool:
        ranked = [
            candidate
            for candidate in rank(some, selector, record.example.question)
            if candidate.votes
        ]
        return bool(ranked) and outcomes[places[ranked[0].trajectories[0]]] == "right"

    used = replay(samples, selector)
    return len(used), written(used), right(used), right(samples)


def report(records: list[Record], selector: str) -> None:
    rights = [picks_right(record, "spider", selector) for record in records]
    votes = [picks_right(record, "spider", "vote") for record in records]
    won = sum(ours > theirs for ours, theirs in zip(rights, votes, strict=True))
    lost = sum(ours < theirs for ours, theirs in zip(rights, votes, strict=True))
    print(
        f"{selector}: {fmean(rights):.1%}; against vote +{won} -{lost}, p={mcnemar(won, lost):.3f}"
    )

    n = fmean(len(record.trajectories) for record in records)
    orders = {"as saved": [None], "random orders": [random.Random(s) for s in range(ORDERS)]}
    for name, some in orders.items():
        trials = [stopped_early(record, selector, order) for order in some for record in records]
        used, tokens, early, full = map(fmean, zip(*trials, strict=True))
        saving = f"{used:.2f} of {n:g} ({1 - used / n:.1%} fewer)"
        if all_tokens := fmean(written(record.trajectories) for record in records):
            saving += (
                f", {tokens:.0f} of {all_tokens:.0f} new tokens ({tokens / all_tokens - 1:.1%})"
            )
        print(f"  early stop, {name}: {saving}; {early:.2%} against {full:.2%}")


if __name__ == "__main__":
    questions, databases, *files = map(Path, sys.argv[1:])
    marked = asyncio.run(load(questions, databases, files))
    for name in selectors_for(marked):
        report(marked, name)
