"""Scoring a file of predictions."""

from collections.abc import Sequence

from marsql_core.contracts.errors import InputError
from marsql_core.methods.choices import choose
from marsql_core.settings.sections import PipelineSettings
from marsql_evaluation.execution import Testbed
from marsql_evaluation.marking import mark, missing_databases, with_gold_columns
from marsql_evaluation.metrics import RULES
from marsql_evaluation.records import Metric, Record
from marsql_evaluation.selecting import select


async def set_aside_missing(
    testbed: Testbed, records: Sequence[Record], skip_missing: bool
) -> list[Record]:
    """Fresh records, with no marks from earlier, and skipped where the database is missing."""
    examples = [record.example for record in records]
    missing = await missing_databases(testbed, examples, skip_missing)
    return [r.replace(marks={}, skipped=r.example.database in missing) for r in records]


async def score(
    testbed: Testbed, records: Sequence[Record], metric: Metric, skip_missing: bool
) -> list[Record]:
    """Mark the records. Candidates that were never run, as MARS-SQL saves them, vote first."""
    ungraded = [record.index + 1 for record in records if not record.example.sql]
    if ungraded and not RULES[metric].may_decline:
        raise InputError(
            f"Question {ungraded[0]} has no gold SQL, so it cannot be scored. "
            "If it has no answer and should be declined, use --metric business."
        )
    records = await set_aside_missing(testbed, records, skip_missing)
    if all(record.skipped for record in records):
        raise InputError("No question can be scored: every one's database is missing.")
    unpicked = [record for record in records if not record.sql and not record.skipped]
    if any(t.sql and not t.result for record in unpicked for t in record.trajectories):
        records = await select(testbed, records, choose(PipelineSettings(selector="vote")))
    return [await with_gold_columns(testbed, r) for r in await mark(testbed, records, metric)]
