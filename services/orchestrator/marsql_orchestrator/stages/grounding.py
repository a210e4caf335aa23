"""Narrowing the schema to what the question needs."""

from marsql_core.contracts.ports import GroundingRequest
from marsql_core.contracts.values import ExampleRequest
from marsql_orchestrator.context import QuestionContext, explain
from marsql_orchestrator.precedents import widened


async def ground(context: QuestionContext) -> None:
    if context.choices.grounder == "none":
        return
    context.begin("grounding")
    search = GroundingRequest(task=context.task, grounder=context.choices.grounder)
    try:
        async with context.calling("grounding"):
            grounded = await context.agents.grounder.ground(search)
    except Exception as error:
        context.lost_grounding = explain(error)
        context.warn("grounding_unavailable", f"The full schema was used. {context.lost_grounding}")
        return
    task = context.task
    grounded = widened(grounded, [*task.earlier, *task.examples[:1]], context.schema)
    context.grounded = grounded
    context.schema = context.schema.with_keys(grounded.joins).only(grounded.grounding.tables)
    context.warnings += grounded.warnings
    context.spend("grounding", grounded.usage)


async def add_own_examples(context: QuestionContext) -> None:
    """All users share one schema, which has no example values for the tables under row rules."""
    task, tables = context.task, context.schema.tables
    if not task.user or not (filtered := [table.name for table in tables if table.filtered]):
        return
    request = ExampleRequest(database=task.database, tables=filtered, user=task.user)
    try:
        async with context.calling("grounding"):
            sampled = await context.sandbox.examples(request)
    except Exception as error:
        context.warn("grounding_unavailable", f"No example values were shown. {explain(error)}")
        return
    own = {(t.name, column.name): column for t in sampled.tables for column in t.columns}
    tables = [t.replace(columns=[own.get((t.name, c.name), c) for c in t.columns]) for t in tables]
    context.schema = context.schema.replace(tables=tables)
