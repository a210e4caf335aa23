"""Reading a file of questions, whichever benchmark or team wrote it."""

import json
from collections import Counter
from collections.abc import Iterable
from hashlib import blake2b
from pathlib import Path

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats import mars
from marsql_evaluation.formats.fields import read_fields
from marsql_evaluation.formats.hardness import hardness
from marsql_evaluation.formats.rows import (
    Row,
    is_json,
    is_parquet,
    json_rows,
    parquet_rows,
    read_text,
)
from marsql_evaluation.formats.spreadsheet import spreadsheet_rows
from marsql_evaluation.gold import alternatives
from marsql_evaluation.records import Example


def read_questions(path: Path, database: str | None = None) -> list[Example]:
    """`database` stands in where the file names none."""
    examples = [example for row in _rows(path) for example in _examples(row, database)]
    if not examples:
        raise InputError(f"{path} holds no questions. Add some, or give another file.")
    return _with_repeats_numbered(examples)


def questions_hash(examples: Iterable[Example]) -> str:
    """Follows from the questions, their order and their gold SQL, and not from the file's form."""
    return _digest([(example.id, example.sql) for example in examples], size=8)


def _rows(path: Path) -> list[Row]:
    if is_parquet(path):
        return parquet_rows(path, without=mars.CANDIDATE_COLUMNS)
    text = read_text(path)
    if not text.strip():
        return []
    return json_rows(path, text) if is_json(text) else spreadsheet_rows(path, text)


def _examples(row: Row, default_database: str | None) -> list[Example]:
    """One, or one for each turn of a conversation in SParC's form."""
    turns = next((value for name, value in row.cells if name.lower() == "interaction"), None)
    if turns is None:
        return [_example(row, default_database, [])]
    if not (isinstance(turns, list) and all(isinstance(turn, dict) for turn in turns)):
        raise InputError(f'{row.place}: write its turns as [{{"utterance": ..., "query": ...}}].')
    database, examples = read_fields(row).get("database", default_database), list[Example]()
    for number, turn in enumerate(turns, 1):
        own = Row(f"{row.place}, turn {number},", list(turn.items()))
        examples.append(_example(own, database, [each.question for each in examples]))
    return examples


def _example(row: Row, default_database: str | None, earlier: list[str]) -> Example:
    from_mars = mars.is_mars(row)
    fields = read_fields(mars.without_prompt(row) if from_mars else row)
    if not (question := fields.get("question")):
        raise InputError(f"{row.place} has no question. Put one under 'question', or remove it.")
    if not (database := fields.get("database", default_database)):
        raise InputError(f"{row.place} names no database. Put its name under 'database'.")
    evidence = fields.get("evidence", "")
    try:
        alternatives(fields.get("sql", ""))
    except InputError as error:
        raise InputError(f"{row.place}: {error}") from None
    return Example(
        id=_digest([database, question, evidence, *earlier], size=6),
        earlier=earlier,
        database=database,
        question=question,
        evidence=evidence,
        sql=fields.get("sql", ""),
        difficulty=fields.get("difficulty") or hardness(dict(row.cells).get("sql")),
        origin=mars.origin(row) if from_mars else None,
    )


def _with_repeats_numbered(examples: list[Example]) -> list[Example]:
    seen: Counter[str] = Counter()
    numbered = []
    for example in examples:
        seen[example.id] += 1
        count = seen[example.id]
        numbered.append(example if count == 1 else example.replace(id=f"{example.id}-{count}"))
    return numbered


def _digest(value: object, size: int) -> str:
    return blake2b(json.dumps(value).encode(), digest_size=size).hexdigest()
