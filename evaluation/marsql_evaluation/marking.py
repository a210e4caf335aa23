"""Marking predictions against the gold query."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import Any

from marsql_core.contracts.errors import InputError
from marsql_core.contracts.results import Result
from marsql_evaluation.business import Row
from marsql_evaluation.execution import Key, Testbed, portions
from marsql_evaluation.gold import alternatives, gold_columns
from marsql_evaluation.metrics import RULES, Gold, Rules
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


Ran = list[list[Row] | Failure]
"""What a query gave on each file of its database."""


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

    dialects = {database.name: database.dialect for database in await testbed.sandbox.databases()}
    golds = {record.index: alternatives(record.example.sql) for record in records}
    needed = {
        record.index: {
            sql: keys(record, sql)
            for sql in {*golds[record.index], record.sql, *(t.sql for t in record.trajectories)}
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
        example = record.example
        if record.skipped or not (example.sql or rules.may_decline):
            return record
        ran = {s: [rows[key] for key in each] for s, each in needed.get(record.index, {}).items()}
        gold = {
            Gold(rules.rewrite(sql), example.question, dialects[example.database]): ran[sql]
            for sql in golds[record.index]
        }
        return record.replace(marks=record.marks | {metric: _marks(record, ran, gold, rules)})

    return list(map(with_marks, records))


def _marks(record: Record, ran: dict[str, Ran], gold: dict[Gold, Ran], rules: Rules) -> Marks:
    faults = {query: each for query, got in gold.items() for each in got if type(each) is Failure}
    working = {query: got for query, got in gold.items() if query not in faults}

    @cache
    def outcome(sql: str | None) -> Outcome:
        if not gold:
            return "wrong" if sql else "right"
        if not working:
            return "gold_failed"
        if not sql:
            return "no_answer"
        outcomes = [_outcome(ran[sql], got, query, rules) for query, got in working.items()]
        return "right" if "right" in outcomes else outcomes[0]

    return Marks(
        picked=outcome(record.sql),
        trajectories=[outcome(trajectory.sql) for trajectory in record.trajectories],
        gold_error=next((fault.message for fault in faults.values() if not working), None),
    )


def _outcome(predicted: Ran, gold: Ran, query: Gold, rules: Rules) -> Outcome:
    for got, wanted in zip(predicted, gold, strict=True):
        if isinstance(got, Failure):
            return got.outcome
        assert not isinstance(wanted, Failure)
        if got is not wanted and not rules.match(got, wanted, query):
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
