"""Reading the columns that a model names for one table."""

import json
import re

from marsql_core.schema import Table

_ANSWER = re.compile(r"<answer>(.*?)(?:</answer>|\Z)", re.IGNORECASE | re.DOTALL)
_LIST = re.compile(r"\[.*\]", re.DOTALL)


def read_columns(reply: str, table: Table) -> list[str] | None:
    """The table's columns in the reply's answer; empty if it is not needed; None if unreadable."""
    answer = _ANSWER.search(reply.rpartition("</think>")[2].partition("<think>")[0])
    if not answer or not (listed := _LIST.search(answer[1])):
        return None
    try:
        names = json.loads(listed[0])
    except ValueError:
        return None
    spellings = {
        spelling.casefold(): column.name
        for column in table.columns
        for spelling in (f"{table.name}.{column.name}", column.name)
    }
    columns = [spellings.get(str(name).strip('`"').casefold()) for name in names]
    # A name that is not there stands for a column that we cannot identify.
    return None if None in columns else [column for column in columns if column]
