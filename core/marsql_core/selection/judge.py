"""Asking the validation agent about one question's candidates."""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.contracts.ports import Pick, PickRequest, ScoreRequest, Scores, Task, Validator
from marsql_core.contracts.schema import Schema
from marsql_core.sql.tree import Names, parse


@dataclass
class Judge:
    validator: Validator
    task: Task
    schema: Schema
    grounded: Mapping[str, Collection[str]]
    """The columns of `schema` that the trajectories were shown."""

    async def score(self, trajectories: list[Trajectory]) -> Scores:
        used = await self._used_by(trajectory.sql for trajectory in trajectories)
        request = ScoreRequest(task=self.task, trajectories=trajectories, used_schema=used)
        return await self.validator.score(request)

    async def pick(self, rivals: list[Candidate]) -> Pick:
        used = await self._used_by(rival.sql for rival in rivals)
        request = PickRequest(task=self.task, rivals=rivals, used_schema=used)
        return await self.validator.pick(request)

    async def _used_by(self, queries: Iterable[str | None]) -> Schema:
        return await asyncio.to_thread(used_schema, queries, self.schema, self.grounded)


def used_schema(
    queries: Iterable[str | None], whole: Schema, grounded: Mapping[str, Collection[str]]
) -> Schema:
    """The tables that any of them reads, so that the calls about one question begin alike.

    Each has the columns that they name, and those that grounding kept, which they may have missed.
    """
    names = Names(whole.column_names())
    kept: dict[str, set[str]] = {}
    for sql in set(filter(None, queries)):
        if tree := parse(sql, whole.dialect):
            for table, columns in names.named(tree).items():
                kept.setdefault(table, set(grounded.get(table, ()))).update(columns)
    return whole.only({table: columns or names.tables[table] for table, columns in kept.items()})
