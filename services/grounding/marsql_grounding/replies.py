"""Reading the columns that a model names."""

import json
import re
from typing import Any

from marsql_core.contracts.schema import Schema, Table
from marsql_core.engines.reasoning import answer_of

_ANSWER = re.compile(r"<answer>(.*?)(?:</answer>|\Z)", re.IGNORECASE | re.DOTALL)
_LIST = re.compile(r"\[.*\]", re.DOTALL)
_OBJECT = re.compile(r"\{[^{}]*\}")


def read_columns(reply: str, table: Table) -> list[str] | None:
    """The table's columns in the reply's answer; empty if it is not needed; None if unreadable."""
    answer = _ANSWER.search(answer_of(reply))
    return _columns(_json(_LIST, answer[1]), table) if answer else None


def read_tables(reply: str, schema: Schema) -> dict[str, list[str] | None] | None:
    """As `read_columns`, for each table that the reply needs; None if it is unreadable."""
    if not isinstance(named := _json(_OBJECT, answer_of(reply)), dict):
        return None
    tables = {table.name.casefold(): table for table in schema.tables}
    found = [(tables.get(_plain(name)), columns) for name, columns in named.items()]
    return {
        table.name: _columns(columns, table) for table, columns in found if table and columns != []
    }


def _json(pattern: re.Pattern[str], text: str) -> Any:
    try:
        return json.loads(pattern.findall(text)[-1])
    except (IndexError, ValueError):
        return None


def _columns(names: Any, table: Table) -> list[str] | None:
    if not isinstance(names, list):
        return None
    spellings = {
        spelling.casefold(): column.name
        for column in table.columns
        for spelling in (f"{table.name}.{column.name}", column.name)
    }
    columns = [spellings.get(_plain(name)) for name in names]
    # A name that is not there stands for a column that we cannot identify.
    return None if None in columns else [column for column in columns if column]


def _plain(name: object) -> str:
    return str(name).strip('`"').casefold()
