"""Where one trajectory's queries are run, and its last one is repaired and weighed."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar, TypeVarTuple

from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import LimitExceeded
from marsql_core.contracts.ports import Rollout, Sandbox
from marsql_core.contracts.results import (
    Mode,
    Result,
    SandboxQuery,
    Status,
    finds_nothing,
    is_about_the_file,
    is_too_costly,
)
from marsql_core.contracts.schema import Schema
from marsql_core.http.sent_queries import execute_reported
from marsql_core.prompting.result_text import with_short_cells
from marsql_core.selection.stored_values import values_are_stored
from marsql_generation import revision

PREVIEW_ROWS = 50
SOLUTION_ROWS = 10
DOUBTED_ROWS = 2

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CheckedQuery:
    """The fields of a Trajectory that follow from its last query."""

    sql: str | None = None
    result: Result | None = None
    repairs: list[str] = field(default_factory=list)
    fit: float | None = None
    values_stored: bool | None = None

    @property
    def status(self) -> Status | None:
        return self.result.status if self.result else None


@dataclass
class QuestionCache:
    """What the sandbox has told one trajectory, for the others that are under way beside it."""

    schema: Schema | None = None
    results: dict[SandboxQuery, Result] = field(default_factory=dict)


class QueryRunner:
    def __init__(
        self, sandbox: Sandbox, rollout: Rollout, cache: QuestionCache, hints: bool, bridges: bool
    ) -> None:
        self.hints = hints
        """The model is shown hints and doubts, and not only what the database said."""
        self._bridges = bridges
        self._sandbox = sandbox
        self._rollout = rollout
        self._cache = cache
        self._repaired: dict[str, CheckedQuery] = {}
        self._settled: dict[str, CheckedQuery] = {}

    async def explore(self, sql: str) -> Result:
        return await self._run(sql, "preview", PREVIEW_ROWS)

    async def settle(self, sql: str) -> CheckedQuery:
        """Run a last query to its end. If it fails and a repair runs, the repair stands for it."""
        if known := self._repaired.get(sql) or self._settled.get(sql):
            return known
        outcome = self._settled[sql] = await self._weigh(sql, [])
        assert outcome.result is not None
        return await self.repair(sql, outcome.result) or outcome

    async def runs(self, sql: str | None) -> bool:
        return sql is not None and (await self.settle(sql)).status == "ok"

    async def objection(self, sql: str) -> Result | None:
        """What to show a model whose solution seems mistaken; None if the solution stands."""
        outcome = await self.settle(sql)
        assert outcome.sql is not None
        assert outcome.result is not None
        if is_too_costly(outcome.result):
            return outcome.result
        if outcome.status not in ("ok", "error"):
            return None
        warnings = [each for each in outcome.result.warnings if not is_about_the_file(each)]
        doubts = warnings + await self._doubts(outcome.sql) if self.hints else []
        if outcome.status == "ok" and not doubts and not finds_nothing(outcome.result):
            return None
        shown = await self._run(sql, "preview", DOUBTED_ROWS)
        warned = {warning.code for warning in shown.warnings}
        # A preview repeats the warnings of the whole result, unless they come of later rows.
        hints = [hint for hint in shown.hints if not is_about_the_file(hint)]
        shown = shown.replace(hints=hints + [d for d in doubts if d.code not in warned])
        # A count of 0 or a NULL is often right, so it takes a hint to doubt one.
        return shown if not shown.ok or shown.empty or shown.hints else None

    async def _doubts(self, sql: str) -> list[Notice]:
        whole = await self._whole_schema()
        shown = self._rollout.grounded_schema
        found = await asyncio.to_thread(_or_none, revision.doubts, sql, shown, whole)
        return [Notice(code="doubt", message=message) for message in found or ()]

    async def repair(self, sql: str, result: Result) -> CheckedQuery | None:
        """Only a mistake is repaired: what was refused or ran out of time stays so."""
        if result.status != "error" or not self._rollout.repair:
            return None
        shown = self._rollout.grounded_schema
        whole = await self._whole_schema()
        if repaired := await asyncio.to_thread(
            _or_none, revision.repair, sql, shown, whole, self._bridges
        ):
            outcome = await self._weigh(repaired.sql, repaired.notes)
            if outcome.status == "ok":
                self._repaired[sql] = outcome
        return self._repaired.get(sql)

    async def _whole_schema(self) -> Schema:
        if self._cache.schema is None:
            self._cache.schema = await self._sandbox.schema(self._rollout.task.database)
        return self._cache.schema

    async def _weigh(self, sql: str, repairs: list[str]) -> CheckedQuery:
        result = with_short_cells(await self._run(sql, "whole", SOLUTION_ROWS))
        if not result.ok:
            return CheckedQuery(sql, result, repairs)
        stored = None
        if result.empty:
            hinted = await self._run(sql, "preview", DOUBTED_ROWS, hinted=True)
            stored = _or_none(values_are_stored, sql, await self._whole_schema(), hinted)
        return CheckedQuery(
            sql, result, repairs, _or_none(revision.fit, sql, self._rollout), stored
        )

    async def _run(self, sql: str, mode: Mode, rows: int, hinted: bool = False) -> Result:
        """`hinted` asks for hints even where the model is shown none."""
        query = SandboxQuery(
            database=self._rollout.task.database,
            sql=sql,
            max_rows=rows,
            mode=mode,
            hints=hinted or (self.hints and mode == "preview"),
            question_id=self._rollout.task.affinity,
            user=self._rollout.task.user,
        )
        try:
            result = self._cache.results.get(query) or await execute_reported(self._sandbox, query)
        except LimitExceeded as error:
            return Result(status="too_large", error=Notice(code=error.code, message=str(error)))
        if result.ok:
            self._cache.results[query] = result
        return result


def _or_none(work: Callable[[*Arguments], T], *arguments: *Arguments) -> T | None:
    """A model can write any tree, and one that surprises us must not cost its trajectory."""
    try:
        return work(*arguments)
    except Exception as error:
        log.warning("%s gave up on a query: %s", work.__name__, type(error).__name__)
        return None
