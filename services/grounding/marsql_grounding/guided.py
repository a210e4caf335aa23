"""Grounding by a model too small to list columns: its P(Yes) keeps or drops each table whole."""

from marsql_core.concurrency import all_of
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.ports import Task
from marsql_core.contracts.schema import Schema
from marsql_core.engines.verdicts import yes_or_no
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.roles import Role
from marsql_grounding.asking import ColumnChoice, keep_named, table_prompt

SHARE_OF_BEST = 0.5
"""A table is kept if its P(Yes) is at least this share of the highest. An untrained model leans to
Yes or to No for all tables alike, so a fixed threshold would keep all or none."""


async def ask_about_each(role: Role, prompts: Prompts, task: Task, schema: Schema) -> ColumnChoice:
    asked = [table_prompt(prompts, task, schema, table) for table in schema.tables]
    verdicts = await all_of(yes_or_no(role.engine, each, task.affinity) for each in asked)
    enough = SHARE_OF_BEST * max((verdict.yes or 0 for verdict in verdicts), default=0)
    named = [
        None if verdict.yes is None else columns if verdict.yes >= enough else []
        for columns, verdict in zip(schema.column_names().values(), verdicts, strict=True)
    ]
    return keep_named(schema, named, [], Tokens.total(verdict.usage for verdict in verdicts))
