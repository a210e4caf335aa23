"""What each run was made with, as the rows of one table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from marsql_evaluation.runs import Header


@dataclass(frozen=True)
class Setting:
    name: str
    values: list[str | None]
    """One for each run; None where a run has no such setting."""

    @property
    def differs(self) -> bool:
        return len(set(self.values)) > 1


def side_by_side(headers: Sequence[Header]) -> list[Setting]:
    columns = [dict(_flattened(_described(header))) for header in headers]
    names = dict.fromkeys(name for column in columns for name in column)
    return [Setting(name, [column.get(name) for column in columns]) for name in names]


def _described(header: Header) -> dict[str, Any]:
    return {
        "marsql": header.marsql,
        "questions": {"file": header.questions_file, "hash": header.questions_hash},
        "oracle_schema": header.oracle_schema,
        **header.settings,
    }


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield f"{prefix}{key}", text
