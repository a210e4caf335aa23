"""Picking again from saved candidates, without generating."""

from collections.abc import Sequence

from marsql_core.concurrency import all_of
from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.choices import Choices
from marsql_core.contracts.errors import EngineUnavailable, InputError
from marsql_core.contracts.ports import Grounder, GroundingRequest, Validator
from marsql_core.prompting.result_text import ROWS_WHEN_LONG, with_short_cells
from marsql_core.selection.decision import Decision, decide
from marsql_core.selection.early_stop import replay
from marsql_core.selection.judge import Judge
from marsql_core.selection.ranking import has_vote
from marsql_core.selection.stored_values import values_are_stored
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
    choices: Choices,
    validator: Validator | None = None,
    grounder: Grounder | None = None,
) -> list[Record]:
    """Run every candidate and pick one, as serving does.

    A validator's scores replace any that were saved. A run does not keep the ranker's chance that
    a question is about its database, so a grounder is asked for that again.
    """

    async def pick(record: Record) -> Record:
        used, task = record.trajectories, record.example.task
        used = list(replay(used, choices.selector)) if choices.early_stop else used
        judge, answerable = None, 1.0
        if validator and any(map(has_vote, used)):
            whole = await testbed.sandbox.schema(task.database)
            shown = record.grounding.tables if record.grounding else whole.column_names()
            judge = Judge(validator, task, whole, shown)
        if grounder and any(map(has_vote, used)):
            request = GroundingRequest(task=task, grounder="ranker")
            answerable = (await grounder.ground(request)).answerable
        decision = await decide(
            used, choices.selector, judge, choices.min_confidence, answerable, task.question
        )
        _require_full_strength(decision, record)
        return record.replace(
            trajectories=decision.trajectories,
            warnings=[w for w in record.warnings if w.code not in ("split", "value_missing")]
            + decision.warnings,
            sql=decision.winner.sql if decision.winner else None,
            confidence=decision.confidence,
        )

    picked = []
    for portion in portions(records):
        picked += await all_of(map(pick, await _run(testbed, portion)))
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
    empty = [key for key, result in results.items() if result.ok and result.empty]
    hinted = await testbed.run(empty, mode="preview", hints=True)
    stored = {
        (database, sql): values_are_stored(sql, await testbed.sandbox.schema(database), result)
        for (database, sql), result in hinted.items()
    }

    def with_result(record: Record, trajectory: Trajectory) -> Trajectory:
        key = record.example.database, trajectory.sql or ""
        return trajectory.replace(result=previews.get(key), values_stored=stored.get(key))

    return [r.replace(trajectories=[with_result(r, t) for t in r.trajectories]) for r in records]


def _require_full_strength(decision: Decision, record: Record) -> None:
    """A vote in the selector's place would measure the outage, and not the selector."""
    if decision.failure:
        raise decision.failure
    if any(warning.code == "no_logprobs" for warning in decision.warnings):
        raise EngineUnavailable(
            f"The verifier gave no probabilities for question {record.index + 1}. "
            "Use an engine that has logprobs, or --selector vote."
        )
