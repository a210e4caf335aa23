"""Picking again from saved candidates, without generating."""

from collections.abc import Iterable, Sequence

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import Candidate, SelectorName, StopReason, Trajectory
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import EngineUnavailable, InputError
from marsql_core.contracts.ports import PickRequest, ScoreRequest, Validator
from marsql_core.contracts.schema import Schema
from marsql_core.prompting.result_text import ROWS_WHEN_LONG, with_short_cells
from marsql_core.selection.confidence import confidence
from marsql_core.selection.early_stop import replay
from marsql_core.selection.ranking import has_vote, rank
from marsql_core.selection.tournament import knock_out
from marsql_core.selection.used_schema import used_schema
from marsql_evaluation.execution import Testbed, portions
from marsql_evaluation.records import Record


def pool(files: Sequence[Sequence[Record]], most: int | None) -> list[Record]:
    """Each question's candidates from all the files, in the files' order, which breaks ties."""
    if len(counts := sorted({len(records) for records in files})) > 1:
        raise InputError(f"The files answer different numbers of questions: {counts}.")

    def candidates(record: Record) -> list[Trajectory]:
        lone = Trajectory(number=0, stop_reason=StopReason.SOLUTION, sql=record.sql)
        return record.trajectories[:most] or [lone]

    def pooled(same: tuple[Record, ...]) -> Record:
        if len({record.index for record in same}) > 1:
            raise InputError("The files answer different questions.")
        found = [trajectory for record in same for trajectory in candidates(record)]
        return Record(
            index=same[0].index,
            example=same[0].example,
            trajectories=[t.replace(number=number) for number, t in enumerate(found)],
            grounding=same[0].grounding if len(same) == 1 else None,
        )

    return [pooled(same) for same in zip(*files, strict=True)]


def lacks_scores(records: Sequence[Record]) -> bool:
    """Some question has a candidate that was never run, or the verifier judged none at all."""
    found = [t for record in records if not record.skipped for t in record.trajectories if t.sql]
    unjudged = any(t.runs for t in found) and all(t.score is None for t in found)
    return unjudged or any(t.result is None for t in found)


async def select(
    testbed: Testbed,
    records: Sequence[Record],
    selector: SelectorName,
    validator: Validator | None = None,
    early_stop: bool = False,
) -> list[Record]:
    """Run every candidate and pick one. A validator's scores replace any that were saved."""
    picked = []
    for portion in portions(records):
        some = await _run(testbed, portion)
        if validator and selector != "tournament":
            some = await all_of(_verify(testbed, validator, record) for record in some)
        picked += await all_of(
            _pick(testbed, record, selector, validator, early_stop) for record in some
        )
    return picked


async def _run(testbed: Testbed, records: Sequence[Record]) -> list[Record]:
    results = await testbed.run(
        sorted(
            (record.example.database, trajectory.sql)
            for record in records
            for trajectory in record.trajectories
            if trajectory.sql and not record.skipped
        ),
        max_rows=ROWS_WHEN_LONG,
    )
    previews = {key: with_short_cells(result) for key, result in results.items()}

    def with_results(record: Record) -> list[Trajectory]:
        database = record.example.database
        return [
            t.replace(result=previews.get((database, t.sql or ""))) for t in record.trajectories
        ]

    return [record.replace(trajectories=with_results(record)) for record in records]


async def _schema_of(testbed: Testbed, record: Record, queries: Iterable[str | None]) -> Schema:
    whole = await testbed.sandbox.schema(record.example.database)
    grounded = record.grounding.tables if record.grounding else whole.column_names()
    return used_schema(queries, whole, grounded)


async def _verify(testbed: Testbed, validator: Validator, record: Record) -> Record:
    running = list(filter(has_vote, record.trajectories))
    if not running:
        return record
    schema = await _schema_of(testbed, record, (trajectory.sql for trajectory in running))
    review = ScoreRequest(task=record.example.task, trajectories=running, used_schema=schema)
    scored = await validator.score(review)
    if all(score is None for score in scored.scores):
        raise EngineUnavailable(
            f"The verifier gave no probabilities for question {record.index + 1}. "
            "Use an engine that has logprobs, or --selector vote."
        )
    scores = {t.number: score for t, score in zip(running, scored.scores, strict=True)}
    return record.replace(
        trajectories=[t.replace(score=scores.get(t.number)) for t in record.trajectories]
    )


async def _pick(
    testbed: Testbed,
    record: Record,
    selector: SelectorName,
    validator: Validator | None,
    early_stop: bool,
) -> Record:
    warnings: list[Notice] = []

    async def judge(rivals: list[Candidate]) -> int | None:
        assert validator is not None
        schema = await _schema_of(testbed, record, (rival.sql for rival in rivals))
        match = PickRequest(task=record.example.task, rivals=rivals, used_schema=schema)
        picked = await validator.pick(match)
        if picked.index is None:
            warnings[:] = [
                Notice(code="selection_unread", message="In a group, the most votes won.")
            ]
        return picked.index

    used = list(replay(record.trajectories, selector)) if early_stop else record.trajectories
    ranked = rank(used, selector)
    if selector == "tournament":
        ranked = await knock_out(ranked, judge)
    winner = next((candidate for candidate in ranked if candidate.votes), None)
    return record.replace(
        trajectories=used,
        warnings=record.warnings + warnings,
        sql=winner.sql if winner else None,
        confidence=confidence(winner, used, selector) if winner else None,
    )
