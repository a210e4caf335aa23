"""Running each gold query once, and deciding what its question is shown."""

import asyncio
from dataclasses import dataclass

from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.errors import InputError, LimitExceeded, Unavailable
from marsql_core.contracts.ports import Grounded, Grounder, GroundingRequest, Rollout, Sandbox, Task
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_core.contracts.schema import Schema, Table
from marsql_core.knowledge.notes import informed
from marsql_evaluation.gold import alternatives, gold_columns
from marsql_evaluation.records import Example
from marsql_grounding.agent import MOST_ASKED
from marsql_trainer.data.drops import Unusable
from marsql_trainer.data.tidy import tidy
from marsql_trainer.plan import Plan
from marsql_trainer.problems import TrainingProblem
from marsql_trainer.teaching import reply_format

INDEX_PAUSE_S = 2


@dataclass(frozen=True)
class Preparer:
    plan: Plan
    sandbox: Sandbox
    grounder: Grounder

    async def problems(self, example: Example, number: int) -> list[TrainingProblem]:
        """One, or for grounding one for each table. Raises `Unusable`."""
        if not example.sql:
            raise Unusable("no_gold", "It has no gold SQL.")
        whole = await self.sandbox.schema(example.database)
        sql, fingerprint = await self._gold(example, whole)
        columns = _needed(sql, whole)
        if not columns and (self.plan.job == "grounding" or self.plan.shown == "gold"):
            raise Unusable("gold_unread", "No table could be found in its gold SQL.")
        task = informed(example.task, whole)
        grounded = await self._ground(task, whole, columns)
        rollout = Rollout(
            task=task,
            grounded_schema=whole.with_keys(grounded.joins).only(grounded.grounding.tables),
            values=grounded.values,
            relevance=grounded.relevance,
            number=number,
            seed=0,
            max_turns=self.plan.max_turns,
            may_decline=False,
        )
        problem = TrainingProblem(
            id=example.id, rollout=rollout, sql=sql, fingerprint=fingerprint, columns=columns
        )
        problem = reply_format(self.plan).showing_gold_columns(problem)
        return _by_table(problem, whole) if self.plan.job == "grounding" else [problem]

    async def _gold(self, example: Example, schema: Schema) -> tuple[str, str]:
        gold = alternatives(example.sql)[0]
        result = await self._run(example.database, gold)
        if result.error or result.fingerprint is None:
            cause = result.error.message if result.error else result.status
            raise Unusable("gold_failed", f"Its gold SQL fails: {cause}")
        if result.empty and self.plan.judged_by_result:
            raise Unusable("gold_empty", "Its gold SQL finds no rows, as many wrong queries would.")
        tidied = tidy(gold, schema)
        same = (await self._run(example.database, tidied)).fingerprint == result.fingerprint
        return tidied if same else gold, result.fingerprint

    async def _run(self, database: str, sql: str) -> Result:
        try:
            return await self.sandbox.execute(SandboxQuery(database=database, sql=sql, max_rows=1))
        except LimitExceeded as error:
            raise Unusable("too_long", str(error)) from None

    async def _ground(self, task: Task, whole: Schema, gold: dict[str, list[str]]) -> Grounded:
        if self.plan.shown != "ranker":
            tables = gold if self.plan.shown == "gold" else whole.column_names()
            return Grounded(grounding=Grounding(tables=tables))
        while True:
            grounded = await self.grounder.ground(GroundingRequest(task=task, grounder="ranker"))
            warnings = {warning.code: warning.message for warning in grounded.warnings}
            if "values_unavailable" in warnings:
                raise Unavailable(warnings["values_unavailable"])
            if "values_building" not in warnings:
                return grounded
            await asyncio.sleep(INDEX_PAUSE_S)


async def absent_databases(sandbox: Sandbox, examples: list[Example], skip: bool) -> set[str]:
    there = {database.name for database in await sandbox.databases()}
    if (absent := {example.database for example in examples} - there) and not skip:
        named = ", ".join(sorted(absent)[:5]) + (", …" if len(absent) > 5 else "")
        raise InputError(
            f"The questions name databases that are not there: {named}. "
            "Add them, or leave those questions out with --skip-missing."
        )
    return absent


def _needed(sql: str, schema: Schema) -> dict[str, list[str]]:
    """A table that is only counted needs its key, as the grounding agent is told."""
    tables = {table.name: table for table in schema.tables}
    return {
        name: columns or tables[name].primary_key or [c.name for c in tables[name].columns[:1]]
        for name, columns in (gold_columns(sql, schema) or {}).items()
    }


def _by_table(problem: TrainingProblem, whole: Schema) -> list[TrainingProblem]:
    """The gold tables, and those that would be likeliest to be mistaken for them."""
    kept = problem.rollout.grounded_schema.column_names()

    def about(table: Table) -> TrainingProblem:
        alone = whole.without_knowledge().replace(tables=[table.replace(foreign_keys=[])])
        rollout = problem.rollout.replace(grounded_schema=alone, values=[], relevance={})
        return problem.replace(rollout=rollout)

    tables = sorted(whole.tables, key=lambda t: (t.name not in problem.columns, t.name not in kept))
    return [about(table) for table in tables[:MOST_ASKED]]
