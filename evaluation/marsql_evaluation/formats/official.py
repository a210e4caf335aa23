"""The prediction files of Spider's and BIRD's official scorers, read and written."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.one_line import one_line
from marsql_evaluation.formats.rows import parse_json
from marsql_evaluation.records import Record

BIRD_SEPARATOR = "\t----- bird -----\t"
NO_ANSWER = "SELECT no_answer"
"""A query that fails. An empty one would run, and match every gold query that finds no rows."""


@dataclass(frozen=True)
class Prediction:
    place: str
    sql: str | None
    database: str
    """Empty where the file does not say."""


def read_spider(path: Path, text: str, questions: int) -> list[Prediction]:
    # Not splitlines(), which also splits at characters that a string literal may hold.
    lines = text.removesuffix("\n").split("\n") if text else []
    while len(lines) > questions and not lines[-1].strip():
        lines.pop()
    return [_spider_line(f"Line {number} of {path}", line) for number, line in enumerate(lines, 1)]


def write_spider(records: Sequence[Record]) -> bytes:
    return "".join(f"{one_line(record.sql or '') or NO_ANSWER}\n" for record in records).encode()


def read_bird(path: Path, text: str) -> list[Prediction]:
    entries = parse_json(text, str(path))
    fix = 'BIRD\'s predictions are one object, with a key for each question from "0" on.'
    if not isinstance(entries, dict):
        raise InputError(f"{path} is a JSON list. {fix}")
    predictions = []
    for key in map(str, range(len(entries))):
        if key not in entries:
            raise InputError(f'{path} has no key "{key}". {fix}')
        place, entry = f'Key "{key}" of {path}', entries[key] or ""
        if not isinstance(entry, str):
            raise InputError(f"{place} is not text. Give the SQL as a string, or null.")
        sql, _, database = entry.partition(BIRD_SEPARATOR)
        predictions.append(_prediction(place, sql, database))
    return predictions


def write_bird(records: Sequence[Record]) -> bytes:
    entries = {str(place): _bird_entry(record) for place, record in enumerate(records)}
    # Kept to ASCII, since the scorer opens the file in the locale's encoding.
    return f"{json.dumps(entries, indent=4)}\n".encode()


def _spider_line(place: str, line: str) -> Prediction:
    sql, _, database = line.partition("\t")
    if not sql.strip() and len(database.split()) > 1:  # an indented query, not a name
        sql, _, database = line.strip().partition("\t")
    return _prediction(place, sql, database)


def _bird_entry(record: Record) -> str:
    sql = (record.sql or "").strip()
    if BIRD_SEPARATOR in sql:
        sql = one_line(sql)
    return f"{sql or NO_ANSWER}{BIRD_SEPARATOR}{record.example.database}"


def _prediction(place: str, sql: str, database: str) -> Prediction:
    sql = sql.strip()
    return Prediction(place, None if sql in ("", NO_ANSWER) else sql, database.strip())
