"""Showing the model the gold query's columns, as MARS-SQL's own prompts do.

This reproduces the paper's setting, and tells how much is lost in grounding. A run made with it is
marked as such.
"""

import re
from collections.abc import Sequence

from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.jobs import Job
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.ports import AgentSetup, Catalogue, Grounded, GroundingRequest
from marsql_core.contracts.schema import Schema
from marsql_evaluation.gold import gold_columns
from marsql_evaluation.records import Example

_TABLE = re.compile(r"# Table: |CREATE TABLE (?:IF NOT EXISTS )?", re.IGNORECASE)
_AFTER_SCHEMA = re.compile(r"\n\n(?:External Knowledge|Question):|【Foreign keys】")


class OracleGrounder:
    def __init__(self, examples: Sequence[Example], catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._examples = sorted(examples, key=lambda example: -len(example.evidence))

    async def ready(self) -> list[str]:
        return await self._catalogue.ready()

    async def setup(self, job: Job | None = None) -> AgentSetup:
        return AgentSetup(model=ModelInfo(name="oracle"), style="", prompts="", sampling={})

    async def ground(self, search: GroundingRequest) -> Grounded:
        task = search.task
        schema = await self._catalogue.schema(task.database)
        # What is known of the database has been added to the evidence since.
        example = next(
            each
            for each in self._examples
            if (each.database, each.question) == (task.database, task.question)
            and task.evidence.startswith(each.evidence)
        )
        if example.origin:
            shown = shown_columns(example.origin["prompt"][-1]["content"], schema)
        else:
            named, whole = gold_columns(example.sql, schema) or {}, schema.column_names()
            shown = {table: columns or whole[table] for table, columns in named.items()}
        return Grounded(grounding=Grounding(tables=shown or schema.column_names()))


def shown_columns(prompt: str, schema: Schema) -> dict[str, list[str]]:
    """The schema's columns that a prompt lists, as M-Schema or as `CREATE TABLE` text."""

    def named(before: str, name: str, after: str, text: str) -> bool:
        pattern = rf"""{before}\s*["'`\[]?{re.escape(name)}["'`\]]?{after}"""
        return re.search(pattern, text, re.IGNORECASE) is not None

    return {
        table.name: [c.name for c in table.columns if named("[(,]", c.name, r"[\s:,)]", text)]
        for text in _TABLE.split(_AFTER_SCHEMA.split(prompt)[0])[1:]
        for table in schema.tables
        if named(r"\A", table.name, r"\s*[\[(]", text)
    }
