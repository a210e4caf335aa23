"""The two ways to an Answer: from memory, and from a recipe."""

import asyncio
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from typing import Any
from zoneinfo import ZoneInfo

from marsql_core.contracts.answers import (
    Answer,
    Candidate,
    Clarification,
    Grounding,
    Question,
    Started,
    Usage,
)
from marsql_core.contracts.choices import Choices
from marsql_core.contracts.data import Notice, Tokens
from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.ports import Listener, Precedent, Sandbox, Task
from marsql_core.contracts.results import FINGERPRINTS, Mode, Result, SandboxQuery
from marsql_core.contracts.schema import Schema
from marsql_core.http.sent_queries import execute_reported
from marsql_core.methods.recipe import RECIPES
from marsql_core.selection.reasons import question_for_user, remark
from marsql_orchestrator.clarifying import between
from marsql_orchestrator.context import Agents
from marsql_orchestrator.deadline import Deadline, Until
from marsql_orchestrator.memory.recall import Recalled
from marsql_orchestrator.precedents import needs
from marsql_orchestrator.stages import QuestionStages

RECOUNTED_ROWS = 10_000
"""A longer result is not read to its end again: it keeps the count that its trajectory made."""


@dataclass
class ReceivedQuestion:
    """A question that was let in, and what is known before any model is asked."""

    id: str
    question: Question
    schema: Schema
    sandbox: Sandbox
    deadline: Deadline
    listener: Listener
    spent: list[Tokens]
    """Added to as the work goes on, so that it is known even if there is no Answer."""

    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    recalled: Recalled = field(default_factory=Recalled)
    warnings: list[Notice] = field(default_factory=list)

    @property
    def today(self) -> date:
        """In the database's time zone, if it has one."""
        now, zone = self.question.now or self.created_at.astimezone(), self.schema.timezone
        if not isinstance(now, datetime):
            return now
        return (now.astimezone(ZoneInfo(zone)) if zone and now.tzinfo else now).date()

    async def run(self, sql: str, until: Until, mode: Mode = "whole", rows: int = 0) -> Result:
        """For so many `rows`, or else for as many as the question asks for."""
        asked = self.question.model_dump(include={"database", "max_rows", "user"})
        asked |= {"max_rows": rows} if rows else {}
        async with self.deadline.allow(until):
            return await execute_reported(self.sandbox, SandboxQuery(sql=sql, mode=mode, **asked))

    def usage(self, count: int) -> Usage:
        spent, seconds = Tokens.total(self.spent), round(self.deadline.elapsed, 3)
        return Usage(**spent.model_dump(), trajectories=count, seconds=seconds)

    def answer(self, count: int, result: Result | None, **fields: Any) -> Answer:
        followed = self.recalled.followed
        conversation = followed.conversation_id if followed else self.question.conversation_id
        return Answer(
            id=self.id,
            created_at=self.created_at,
            conversation_id=conversation or self.id,
            follows=followed.id if followed else self.question.follows,
            now=self.today if self.question.now else None,
            result=result,
            warnings=self.warnings + (result.warnings if result else []),
            usage=self.usage(count),
            **self.question.model_dump(include={"database", "question", "evidence"}),
            **fields,
        )


async def from_memory(received: ReceivedQuestion) -> Answer | None:
    """The query that was confirmed for this very question, run afresh, if it still runs."""
    if (pair := received.recalled.same) is None:
        return None
    sql = pair.sql
    try:
        result = await received.run(sql, Until.QUEUE)
    except TimeoutError:
        result = Result(status="timeout")
    if not result.ok:
        message = f"The confirmed query no longer runs ({result.status}), so the model answered."
        received.warnings.append(Notice(code="memory_stale", message=message))
        examples = [example for example in received.recalled.examples if example.sql != sql]
        received.recalled = replace(received.recalled, examples=examples, same=None)
        return None
    received.listener(Started(id=received.id, trajectories=0))
    named = needs(Precedent(question="", sql=sql), received.schema) or {}
    return received.answer(
        0,
        model="memory",
        status="answered",
        source="memory",
        confirmed_by=pair.author,
        sql=sql,
        result=result,
        why=Notice(code="memory", message="This query was confirmed for this very question."),
        confidence=None,
        grounding=Grounding(tables=received.schema.only(named).column_names()),
        candidates=[],
        trajectories=[],
    )


async def from_model(
    received: ReceivedQuestion, task: Task, agents: Agents, choices: Choices, model: ModelInfo
) -> Answer:
    schema = received.schema.without_knowledge()
    context = QuestionStages(
        agents, task, schema, choices, received.deadline, received.listener, model, received.sandbox
    )
    context.warnings, context.spent = received.warnings, received.spent
    context.listener(Started(id=received.id, trajectories=choices.trajectories))
    with RECIPES.blaming(choices.recipe):
        decision = await RECIPES[choices.recipe].run(context)
        winner = decision.winner
    context.pass_on(decision.warnings)
    asked_back = question_for_user(context.trajectories)
    if decision.confidence is None and context.outage and not asked_back:
        raise context.outage
    if winner and winner.repairs:
        context.warn("repaired", f"The model's query was changed: {'; '.join(winner.repairs)}.")
    result = await _fetch(received, winner) if winner else None
    clarification = None
    if received.question.clarify and decision.readings:
        clarification = await asyncio.to_thread(between, decision.readings, schema)
    elif received.question.clarify and asked_back and not winner:
        clarification = Clarification(question=asked_back, options=[])
    return received.answer(
        len(context.trajectories),
        model=model.name,
        status="answered" if winner else "no_answer",
        sql=winner.sql if winner else None,
        result=result,
        why=decision.why,
        clarification=clarification,
        explanation=winner.explanation if winner else remark(context.trajectories),
        confidence=decision.confidence,
        grounding=Grounding(tables=context.schema.column_names()),
        candidates=decision.candidates,
        reason=decision.reason,
        trajectories=decision.trajectories,
    )


async def _fetch(received: ReceivedQuestion, winner: Candidate) -> Result:
    """Run the winner for its rows: trajectories carry only the first few, with cells cut."""
    counted = winner.result.model_dump(include={"total_rows", *FINGERPRINTS})
    is_long = (winner.result.total_rows or 0) > max(RECOUNTED_ROWS, received.question.max_rows or 0)
    try:
        result = await received.run(winner.sql, Until.ANSWER, "preview" if is_long else "whole")
        if is_long and result.truncated:
            # Some warnings come only with the last row.
            return result.replace(**counted, warnings=winner.result.warnings)
        if result.error is None:
            return result
        cause = result.error.message
    except TimeoutError:
        cause = "Time ran out."
    except Unavailable as error:
        cause = str(error)
    message = f"The result is a preview, with long cells cut. {cause}"
    received.warnings.append(Notice(code="preview_only", message=message))
    rows = winner.result.rows[: received.question.max_rows]
    truncated = winner.result.truncated or len(rows) < len(winner.result.rows)
    return winner.result.replace(rows=rows, truncated=truncated)
