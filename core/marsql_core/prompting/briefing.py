"""What every prompt about a question may show: the question, the schema and stored values."""

from collections.abc import Sequence
from typing import Any

from marsql_core.contracts.ports import Precedent, Task
from marsql_core.contracts.schema import Schema
from marsql_core.contracts.values import StoredValue
from marsql_core.prompting.schema_text import (
    WITHOUT_VALUES,
    SchemaFormat,
    contents,
    literal,
    quote,
    schema_text,
)
from marsql_core.sql.dialects import DIALECTS


def knowledge(task: Task, columns: Sequence[str] = ()) -> str:
    """What a template shows as `evidence`, so that any style has a place for all of it."""
    lines = [task.instructions, *columns, task.evidence]
    for example in task.examples:
        lines += [f"A similar question: {example.question}", f"Its confirmed query: {example.sql}"]
        lines.append(example.note)
    lines += [line for turn in task.earlier for line in _earlier_turn(turn)]
    return "\n".join(filter(None, lines))


def _earlier_turn(turn: Precedent) -> list[str]:
    return [
        f"The user asked earlier: {turn.question}",
        f"That was answered by: {turn.sql}" if turn.sql else "That had no answer.",
        turn.asked_back and f"The user was asked in return: {turn.asked_back}",
        turn.rows and f"Its result:\n{turn.rows}",
        "The user marked that answer wrong." * turn.wrong,
        turn.note and f"The user said of that: {turn.note}",
    ]


def briefing(
    task: Task, schema: Schema, values: Sequence[StoredValue], form: SchemaFormat
) -> dict[str, Any]:
    """The variables of a template. Only values in columns that the schema shows are listed."""
    columns, dialect = schema.column_names(), schema.dialect
    names = {t.name: ".".join(quote(part, dialect) for part in t.path) for t in schema.tables}
    unshown = [
        f"{names[table.name]}.{quote(column.name, dialect)}: {said}"
        for table in (schema.tables if form in WITHOUT_VALUES else ())
        for column in table.columns
        if (said := contents(column, dialect))
    ]
    return {
        "dialect": DIALECTS[dialect].title,
        "schema": schema_text(schema, form),
        "values": [
            {
                "table": names[value.table],
                "column": quote(value.column, dialect),
                "literal": literal(value.value, dialect),
            }
            for value in values
            if value.column in columns.get(value.table, ())
        ],
        "with_nulls": [
            f"{names[table.name]}.{quote(column.name, dialect)}"
            for table in schema.tables
            for column in table.columns
            if column.has_nulls
        ],
        "question": task.question,
        "evidence": knowledge(task, unshown),
        # The same in two parts, for a template that sets the conversation apart.
        "knowledge": knowledge(task.replace(earlier=[]), unshown),
        "earlier": task.earlier,
        "today": task.today,
    }
