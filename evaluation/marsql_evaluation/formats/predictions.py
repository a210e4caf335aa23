"""Reading a system's answers, and lining them up with the questions."""

from collections.abc import Sequence, Sized
from pathlib import Path

from marsql_core.contracts.errors import InputError
from marsql_evaluation import runs
from marsql_evaluation.formats import mars, official
from marsql_evaluation.formats.rows import is_json, is_parquet, parquet_rows, read_text
from marsql_evaluation.records import Example, Record


def read_predictions(path: Path, examples: Sequence[Example]) -> list[Record]:
    """A record for each example, in order. Only a run file may cover fewer."""
    if is_parquet(path):
        return _candidates(path, examples)
    if runs.is_run(path):
        return _run(path, examples)
    return _answers(path, examples)


def had_oracle(path: Path) -> bool:
    """Whether the model behind these predictions was shown the gold columns."""
    if is_parquet(path):
        import pyarrow.parquet as pq

        return mars.GROUNDED not in (pq.read_schema(path).metadata or {})
    return runs.is_run(path) and runs.read_run(path).header.oracle_schema


def _answers(path: Path, examples: Sequence[Example]) -> list[Record]:
    text = read_text(path)
    if is_json(text):
        predictions = official.read_bird(path, text)
    else:
        predictions = official.read_spider(path, text, len(examples))
    _check_count(path, predictions, examples)
    records = []
    for index, (prediction, example) in enumerate(zip(predictions, examples, strict=True)):
        _check_database(prediction.place, prediction.database, example)
        records.append(Record(index=index, example=example, sql=prediction.sql))
    return records


def _candidates(path: Path, examples: Sequence[Example]) -> list[Record]:
    rows = parquet_rows(path)
    _check_count(path, rows, examples)
    records = []
    for index, (row, example) in enumerate(zip(rows, examples, strict=True)):
        _check_database(row.place, dict(row.cells).get("db_id"), example)
        asked = dict(mars.without_prompt(row).cells)["question"] if mars.is_mars(row) else None
        if asked is not None and asked.split() != example.question.split():
            raise InputError(
                f"{row.place} answers {asked.strip()!r}, but question {index + 1} is "
                f"{example.question!r}. Give this file as the questions too."
            )
        trajectories = mars.read_trajectories(row)
        records.append(Record(index=index, example=example, trajectories=trajectories))
    return records


def _run(path: Path, examples: Sequence[Example]) -> list[Record]:
    run = runs.read_run(path)
    places = {example.id: index for index, example in enumerate(examples)}
    records = []
    for record in run.finished():
        if (index := places.get(record.example.id)) is None:
            raise InputError(
                f"Question {record.index + 1} of {path}, {record.example.question!r}, is not among "
                f"the questions, or has another database or evidence there. "
                f"Give the questions that the run was made from: {run.header.questions_file}."
            )
        if record.example.sql != examples[index].sql:  # these came from the old gold query
            record = record.replace(marks={}, gold_columns=None)
        records.append(record.replace(index=index, example=examples[index]))
    return sorted(records, key=lambda record: record.index)


def _check_count(path: Path, predictions: Sized, examples: Sized) -> None:
    if len(predictions) != len(examples):
        raise InputError(
            f"{path} has {len(predictions):,} predictions for {len(examples):,} questions. "
            "Give one for each question, in the same order; a blank one is no answer."
        )


def _check_database(place: str, database: str | None, example: Example) -> None:
    if database and database != example.database:
        raise InputError(
            f"{place} names the database {database!r}, but its question is about "
            f"{example.database!r}. Give the predictions in the order of the questions, "
            "and keep tabs out of the SQL."
        )
