"""What a guided trajectory is shown.

A very small model reaches for whatever stands last and uses any column in sight. So the likeliest
table goes last, and most trajectories see only what the ranker is fairly sure of. Every fourth
sees all, in case the ranker is wrong, and no example, in case that misleads.
"""

from collections.abc import Mapping

from marsql_core.contracts.ports import Relevance, Rollout, Task
from marsql_core.contracts.schema import Schema
from marsql_generation.query_text import as_comment, fenceless

LIKELY_TABLE, LIKELY_COLUMN = 0.3, 0.08
WIDE = 1
"""The first trajectory that sees all."""
VARIES = 3
"""The first trajectory whose example stands just above its query."""


def shown(rollout: Rollout) -> Rollout:
    return rollout.replace(task=guided_task(rollout), grounded_schema=guided_view(rollout))


def guided_task(rollout: Rollout) -> Task:
    """It mostly copies an example in its prompt, and varies one that stands just above its query.

    A paraphrase needs the first and a near miss the second, so trajectories take turns.
    """
    task = rollout.task
    copies = rollout.number % 2 == 0 and not task.earlier
    return task.replace(earlier=[], examples=task.examples[:copies])


def lead_in(rollout: Rollout) -> str:
    """The lines that a guided query follows: any precedent to vary, and then the question."""
    task = rollout.task
    answered = [turn for turn in task.earlier if turn.sql and not turn.wrong]
    precedents = answered[-1:] or task.examples[: rollout.number % 4 == VARIES]
    lines = [f"{as_comment(p.question)}{fenceless(p.sql).rstrip(';')};\n" for p in precedents]
    return "".join(lines) + as_comment(task.question)


def guided_view(rollout: Rollout) -> Schema:
    schema, relevance = rollout.grounded_schema, rollout.relevance
    if not schema.tables or any(table.name not in relevance for table in schema.tables):
        return schema
    schema = schema.replace(tables=sorted(schema.tables, key=lambda t: relevance[t.name].table))
    return schema if rollout.number % 4 == WIDE else _narrow(schema, relevance)


def _narrow(schema: Schema, relevance: Mapping[str, Relevance]) -> Schema:
    kept: dict[str, set[str]] = {}
    for table in schema.tables:
        known = relevance[table.name]
        if known.table >= LIKELY_TABLE or table is schema.tables[-1]:
            chances = {column.name: known.columns.get(column.name, 0) for column in table.columns}
            enough = min(LIKELY_COLUMN, max(chances.values(), default=0))
            kept[table.name] = {name for name, chance in chances.items() if chance >= enough}
    for table in schema.tables:
        for key in table.foreign_keys:
            if table.name in kept and key.table in kept and key.table != table.name:
                kept[table.name].update(key.columns)
                kept[key.table].update(key.references)
    return schema.only(kept)
