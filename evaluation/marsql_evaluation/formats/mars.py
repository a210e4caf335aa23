"""MARS-SQL's Parquet rows: a prompt, the gold query and, once it has run, the candidates."""

import re
from typing import Any, TypeGuard

from pydantic_core import to_jsonable_python

from marsql_core.contracts.answers import StopReason, Trajectory
from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.rows import Row
from marsql_evaluation.records import Example, Record

CANDIDATE_COLUMNS = ("result", "full_responses")
NO_SOLUTION = "[No solution found in output]"
GROUNDED = b"marsql.grounded"
"""In a file's metadata: unlike MARS-SQL's own, these candidates never saw the gold columns."""

_QUESTION = re.compile(r"^Question:[ \t\r]*$", re.MULTILINE)
_EVIDENCE = re.compile(r"^External Knowledge:", re.MULTILINE)


def is_mars(row: Row) -> bool:
    # SQL-R1's rows have a prompt too, but also the question by itself.
    columns = dict(row.cells)
    return isinstance(columns.get("prompt"), list) and "question" not in columns


def without_prompt(row: Row) -> Row:
    """The row with plain columns. The prompt's schema is left behind: it is the gold columns."""
    columns = dict(row.cells)
    *before, question = _QUESTION.split(_user_message(columns["prompt"]))
    if not before:
        raise InputError(
            f"{row.place} has a prompt whose user message has no 'Question:' line. "
            "Add a question column."
        )
    _, *evidence = _EVIDENCE.split(before[-1])
    plain = {
        "question": question,
        "evidence": evidence[-1] if evidence else "",
        "ground_truth": _inside(columns.get("reward_model"), "ground_truth"),
        "difficulty": _inside(columns.get("extra_info"), "difficulty"),
    }
    return Row(row.place, [*row.cells, *plain.items()])


def origin(row: Row) -> dict[str, Any]:
    inputs = {name: value for name, value in row.cells if name not in CANDIDATE_COLUMNS}
    safe: dict[str, Any] = to_jsonable_python(inputs, bytes_mode="base64", inf_nan_mode="null")
    return safe


def read_trajectories(row: Row) -> list[Trajectory]:
    columns = dict(row.cells)
    queries = columns.get("result")
    if not _is_texts(queries):
        raise InputError(
            f"{row.place} has no list of SQL texts under 'result'. "
            "Give the file that MARS-SQL's inference wrote, not the one that it read."
        )
    episodes = columns.get("full_responses") or [""] * len(queries)
    if not _is_texts(episodes) or len(episodes) != len(queries):
        raise InputError(
            f"{row.place} does not have a text under 'full_responses' for each of the "
            f"{len(queries)} under 'result'. Correct that column, or drop it."
        )
    return [
        _trajectory(number, (sql or "").strip(), text or "")
        for number, (sql, text) in enumerate(zip(queries, episodes, strict=True))
    ]


def candidate_row(record: Record) -> dict[str, Any]:
    candidates = [(each.sql, each.text) for each in record.trajectories] or [(record.sql, "")]
    return {
        **(record.example.origin or _input_row(record.index, record.example)),
        "result": [sql or NO_SOLUTION for sql, _ in candidates],
        "full_responses": [text for _, text in candidates],
    }


def _input_row(index: int, example: Example) -> dict[str, Any]:
    """The columns of a published row. A record does not keep the schema, so its part is empty."""
    evidence = f"External Knowledge:\n{example.evidence}\n\n" if example.evidence else ""
    message = f"Database Schema:\n\n{evidence}Question:\n{example.question}"
    return {
        "data_source": "synsql",
        "prompt": [{"content": "", "role": "system"}, {"content": message, "role": "user"}],
        "ability": "synsql",
        "db_id": example.database,
        "data": "marsql",
        "reward_model": {"ground_truth": example.sql, "style": "rule"},
        "extra_info": {"question_id": index, "split": "test", "difficulty": example.difficulty},
    }


def _trajectory(number: int, sql: str, text: str) -> Trajectory:
    if sql in ("", NO_SOLUTION):
        return Trajectory(number=number, stop_reason=StopReason.TURN_LIMIT, text=text)
    return Trajectory(number=number, stop_reason=StopReason.SOLUTION, sql=sql, text=text)


def _user_message(prompt: list[Any]) -> str:
    said = [_inside(message, "content") for message in prompt if _inside(message, "role") == "user"]
    return str(said[-1]) if said else ""


def _inside(struct: Any, key: str) -> Any:
    return struct.get(key) if isinstance(struct, dict) else None


def _is_texts(value: Any) -> TypeGuard[list[str | None]]:
    return isinstance(value, list) and all(isinstance(item, str | None) for item in value)
