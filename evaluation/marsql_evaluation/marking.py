"""Marking predictions against the gold query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from marsql_core.contracts.errors import InputError
from marsql_core.contracts.results import Result
from marsql_evaluation.execution import Key, Testbed, portions
from marsql_evaluation.gold import gold_columns
from marsql_evaluation.metrics import RULES, Row, Rules
from marsql_evaluation.records import Example, Marks, Metric, Outcome, Record

_PARSERS: dict[str, Callable[[str], object]] = {
    "bytes": bytes.fromhex,
    "float": float,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timestamp": datetime.fromisoformat,
}


@dataclass(frozen=True)
class Failure:
    outcome: Outcome
    message: str


async def missing_databases(testbed: Testbed, examples: Sequence[Example], skip: bool) -> set[str]:
    known = {database.name for database in await testbed.sandbox.databases()}
    missing = {example.database for example in examples} - known
    if missing and not skip:
        count = sum(example.database in missing for example in examples)
        raise InputError(
            f"{count:,} of the questions need a database that is missing: "
            f"{', '.join(sorted(missing))}. Add it; `score` and `select` can also --skip-missing."
        )
    return missing


async def mark(testbed: Testbed, records: Sequence[Record], metric: Metric) -> list[Record]:
    """The records with their marks under this metric; skipped ones stay as they are."""
    return [each for some in portions(records) for each in await _mark_some(testbed, some, metric)]


async def with_gold_columns(testbed: Testbed, record: Record) -> Record:
    if record.grounding is None or not _has_gold(record):
        return record
    schema = await testbed.sandbox.schema(record.example.database)
    return record.replace(gold_columns=gold_columns(record.example.sql, schema))


def _has_gold(record: Record) -> bool:
    return bool(record.example.sql) and not record.skipped


async def _mark_some(testbed: Testbed, records: Sequence[Record], metric: Metric) -> list[Record]:
    rules = RULES[metric]

    def keys(record: Record, sql: str) -> list[Key]:
        name, text = record.example.database, rules.rewrite(sql)
        others = testbed.variants.get(name, ()) if rules.every_file else ()
        return [(database, text) for database in (name, *others)]

    needed = {
        record.index: {
            sql: keys(record, sql)
            for sql in {record.example.sql, record.sql, *(t.sql for t in record.trajectories)}
            if sql
        }
        for record in records
        if _has_gold(record)
    }
    results = await testbed.run(
        sorted(key for queries in needed.values() for each in queries.values() for key in each),
        mode="exact",
        max_rows=testbed.limits.max_rows,
        timeout_s=min(rules.timeout_s, testbed.limits.max_query_timeout_s),
    )
    rows = {key: _rows(result, rules) for key, result in results.items()}

    def with_marks(record: Record) -> Record:
        ran = {sql: [rows[key] for key in each] for sql, each in needed[record.index].items()}
        gold = ran[record.example.sql]
        gold_text = needed[record.index][record.example.sql][0][1]
        outcomes = {sql: _outcome(got, gold, gold_text, rules) for sql, got in ran.items()}
        fault = next((each for each in gold if isinstance(each, Failure)), None)
        absent: Outcome = "gold_failed" if fault else "no_answer"
        marks = Marks(
            picked=outcomes.get(record.sql or "", absent),
            trajectories=[outcomes.get(t.sql or "", absent) for t in record.trajectories],
            gold_error=fault.message if fault else None,
        )
        return record.replace(marks=record.marks | {metric: marks})

    return [with_marks(record) if _has_gold(record) else record for record in records]


def _outcome(
    predicted: list[list[Row] | Failure], gold: list[list[Row] | Failure], text: str, rules: Rules
) -> Outcome:
    expected = [rows for rows in gold if not isinstance(rows, Failure)]
    if len(expected) < len(gold):
        return "gold_failed"
    for got, wanted in zip(predicted, expected, strict=True):
        if isinstance(got, Failure):
            return got.outcome
        if got is not wanted and not rules.match(got, wanted, text):
            return "wrong"
    return "right"


def _rows(result: Result, rules: Rules) -> list[Row] | Failure:
    """An exact result as the Python values that the official scripts compare."""
    if result.error:
        return Failure("failed" if result.status == "error" else "stopped", result.error.message)
    if result.truncated:
        return Failure("stopped", "The result is over limits.max_rows.")

    def untag(value: Any) -> object:
        match value:
            case {"text": stored}:
                return bytes.fromhex(stored).decode(errors=rules.undecodable)
            case {"interval": [months, microseconds]}:
                return timedelta(days=30 * months, microseconds=microseconds)
            case {"array": items}:
                return tuple(map(untag, items))
            case {"object": pairs}:
                return frozenset((untag(key), untag(item)) for key, item in pairs)
            case dict():
                [(tag, text)] = value.items()
                return _PARSERS[tag](text)
        return value

    try:
        return [tuple(map(untag, row) if dict in map(type, row) else row) for row in result.rows]
    except UnicodeDecodeError:
        return Failure("failed", "The result holds text that is not UTF-8.")
