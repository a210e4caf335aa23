"""A result as a prompt shows it: short, in order, with its column names and what was cut."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from marsql_core.contracts.results import NO_ROWS, Result

CELL_CHARACTERS = 120
MOST_COLUMNS = 24
ROWS_WHEN_LONG = 10
BRIEF_ROWS = 2

LONG, TOO_LONG = 1024, 3072
"""In characters. A long table is cut to `ROWS_WHEN_LONG`, and further while it is too long."""


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    kept = most - 32  # leave room for the note, so that cutting twice changes nothing
    return f"{text[:kept]}... ({len(text) - kept:,} characters cut)"


def _text(value: Any) -> str:
    if value is None:
        return "NULL"
    return str(value) if type(value) in (str, int, float) else json.dumps(value, ensure_ascii=False)


def _cell(value: Any) -> str:
    return _cut(_text(value), CELL_CHARACTERS).replace("\n", "\\n").replace("\r", "\\r")


def with_short_cells(result: Result) -> Result:
    """The result with long cells cut, so that it is small enough to pass around."""

    def short(value: Any) -> Any:
        return (
            value if len(text := _text(value)) <= CELL_CHARACTERS else _cut(text, CELL_CHARACTERS)
        )

    return result.replace(rows=[[short(value) for value in row] for row in result.rows])


def _aligned(
    rows: Sequence[Sequence[str]], pad: Callable[[str, int], str] = str.ljust, gap: str = " | "
) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(gap.join(map(pad, row, widths)).rstrip() for row in rows)


def result_text(result: Result, brief: bool = False) -> str:
    """`brief` is for a model on which every token counts."""
    if result.error:
        return f"Error: {_cut(result.error.message, LONG)}"
    header = [_cell(column.name) for column in result.columns[:MOST_COLUMNS]]
    rows = [
        [_cell(value) for value in row[:MOST_COLUMNS]]
        for row in result.rows[: BRIEF_ROWS if brief else None]
    ]
    while len(table := _aligned([header, *rows])) > LONG and len(rows) > ROWS_WHEN_LONG:
        del rows[ROWS_WHEN_LONG:]
    while len(table) > TOO_LONG and len(rows) > 1:
        rows.pop()
        table = _aligned([header, *rows])

    lines = [table]
    if result.empty:
        lines.append(NO_ROWS)
    elif result.truncated or len(rows) < len(result.rows):
        total = result.total_rows if result.truncated else len(result.rows)
        rest = f" of {total:,} rows" if total else " rows; there are more"
        lines.append(f"(the first {len(rows)}{rest})")
    if len(result.columns) > MOST_COLUMNS:
        lines.append(f"(the first {MOST_COLUMNS} of {len(result.columns)} columns)")
    return "\n".join(lines)


def observation_text(result: Result) -> str:
    """For a model that is to revise its query."""
    return "\n".join([result_text(result), *(f"Hint: {hint.message}" for hint in result.hints)])


def data_frame_text(result: Result) -> str:
    """As MARS-SQL's checkpoints saw a result: a data frame of its distinct rows, with no names."""
    if result.error:
        return _cut(result.error.message, LONG)
    if not result.rows:
        return "Empty DataFrame\nColumns: []\nIndex: []"
    cells = (
        tuple("None" if value is None else _cell(value) for value in row[:MOST_COLUMNS])
        for row in result.rows
    )
    rows = list(dict.fromkeys(cells))
    rows.insert(0, tuple(map(str, range(len(rows[0])))))
    table = _aligned(rows, str.rjust, " ")
    return table if len(table) <= LONG else _aligned(rows[: 1 + ROWS_WHEN_LONG], str.rjust, " ")
