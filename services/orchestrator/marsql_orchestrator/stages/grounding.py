"""Narrowing the schema to what the question needs."""

from marsql_core.contracts.ports import GroundingRequest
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
    grounded = widened(grounded, [*task.earlier[-1:], *task.examples[:1]], context.schema)
    context.grounded = grounded
    context.schema = context.schema.with_keys(grounded.joins).only(grounded.grounding.tables)
    context.warnings += grounded.warnings
    context.spend("grounding", grounded.usage)
