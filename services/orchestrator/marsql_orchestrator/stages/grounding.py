"""Narrowing the schema to what the question needs."""

from marsql_core.contracts.ports import GroundingRequest
from marsql_orchestrator.inquiry import QuestionContext, explain
from marsql_orchestrator.precedents import widened


async def ground(inquiry: QuestionContext) -> None:
    if inquiry.choices.grounder == "none":
        return
    inquiry.begin("grounding")
    search = GroundingRequest(task=inquiry.task, grounder=inquiry.choices.grounder)
    try:
        async with inquiry.calling("grounding"):
            grounded = await inquiry.agents.grounder.ground(search)
    except Exception as error:
        inquiry.lost_grounding = explain(error)
        inquiry.warn("grounding_unavailable", f"The full schema was used. {inquiry.lost_grounding}")
        return
    task = inquiry.task
    grounded = widened(grounded, [*task.earlier[-1:], *task.examples[:1]], inquiry.schema)
    inquiry.grounded = grounded
    inquiry.schema = inquiry.schema.with_keys(grounded.joins).only(grounded.grounding.tables)
    inquiry.warnings += grounded.warnings
    inquiry.spend("grounding", grounded.usage)
