"""Grounding every question of a file, and how much of the gold queries that keeps."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import fmean

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import GrounderName, Grounding
from marsql_core.contracts.ports import Catalogue, Grounded, Grounder, GroundingRequest
from marsql_evaluation.gold import gold_columns
from marsql_evaluation.records import Example, Record

LANES = 2
PATIENCE_S = 600
"""How long the first question about a database waits for its index of values."""


@dataclass(frozen=True)
class Recall:
    questions: int
    """Those with gold SQL that can be read."""
    complete: float
    """The share of them for which every gold table and column is kept."""
    tables: float
    """The share for which every gold table is."""
    mean_columns: float


async def ground_all(
    grounder: Grounder,
    catalogue: Catalogue,
    examples: Sequence[Example],
    how: GrounderName,
    missing: Collection[str] = (),
) -> list[Record]:
    """A record for each example, in order, with its grounding and its gold columns."""
    free = asyncio.Semaphore(LANES)

    async def record(index: int, example: Example) -> Record:
        if example.database in missing:
            return Record(index=index, example=example, skipped=True)
        task = example.task
        async with free:
            schema = await catalogue.schema(example.database)
            grounded = Grounded(grounding=Grounding(tables=schema.column_names()))
            if how != "none":
                grounded = await _with_all_values(
                    grounder, GroundingRequest(task=task, grounder=how)
                )
        return Record(
            index=index,
            example=example,
            grounding=grounded.grounding,
            warnings=grounded.warnings,
            gold_columns=gold_columns(example.sql, schema),
        )

    return await all_of(record(*numbered) for numbered in enumerate(examples))


def recall(records: Sequence[Record]) -> Recall | None:
    known = [
        (record.grounding.tables, record.gold_columns, record.missed_by_grounding())
        for record in records
        if record.grounding and record.gold_columns is not None
    ]
    if not known:
        return None
    return Recall(
        questions=len(known),
        complete=fmean(not missed for _, _, missed in known),
        tables=fmean(gold.keys() <= kept.keys() for kept, gold, _ in known),
        mean_columns=fmean(sum(map(len, kept.values())) for kept, _, _ in known),
    )


async def _with_all_values(grounder: Grounder, search: GroundingRequest) -> Grounded:
    """A measurement must not depend on how far the index of values has got."""
    clock = asyncio.get_running_loop().time
    deadline = clock() + PATIENCE_S
    quick = search.replace(grounder="ranker")
    while True:
        grounded = await grounder.ground(quick)
        if clock() > deadline or all(w.code != "values_building" for w in grounded.warnings):
            return grounded if search == quick else await grounder.ground(search)
        await asyncio.sleep(0.1)
