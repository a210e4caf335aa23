"""Ranking the candidates. Whenever the chosen selector cannot, a vote does."""

from marsql_core.contracts.answers import Candidate
from marsql_core.contracts.ports import PickRequest, ScoreRequest
from marsql_core.selection.ranking import has_vote, rank
from marsql_core.selection.tournament import knock_out
from marsql_orchestrator.inquiry import QuestionContext, explain


async def select(inquiry: QuestionContext) -> list[Candidate]:
    selector = inquiry.choices.selector
    try:
        if selector == "tournament":
            return await _tournament(inquiry)
        if selector in ("weighted", "verifier") and not await _verify(inquiry):
            selector = "vote"
    except Exception as error:
        inquiry.warn("validation_unavailable", f"A vote picked the answer. {explain(error)}")
        selector = "vote"
    return rank(inquiry.trajectories, selector)


async def _verify(inquiry: QuestionContext) -> bool:
    """Score each trajectory that has a vote; False if there are no scores to go by."""
    running = list(filter(has_vote, inquiry.trajectories))
    if not running:
        return False
    inquiry.begin("validation")
    schema = await inquiry.schema_of(trajectory.sql for trajectory in running)
    async with inquiry.calling("validation"):
        scored = await inquiry.agents.validator.score(
            ScoreRequest(task=inquiry.task, trajectories=running, used_schema=schema)
        )
    inquiry.spend("validation", scored.usage)
    if all(score is None for score in scored.scores):
        cause = "The verifier gave no probabilities of Yes and No, or its prompts did not fit."
        inquiry.warn("no_logprobs", f"A vote picked the answer. {cause}")
        return False
    for trajectory, score in zip(running, scored.scores, strict=True):
        inquiry.trajectories[trajectory.number] = trajectory.replace(score=score)
    return True


async def _tournament(inquiry: QuestionContext) -> list[Candidate]:
    indexes: list[int | None] = []

    async def judge(rivals: list[Candidate]) -> int | None:
        schema = await inquiry.schema_of(rival.sql for rival in rivals)
        match = PickRequest(task=inquiry.task, rivals=rivals, used_schema=schema)
        async with inquiry.calling("selection"):
            picked = await inquiry.agents.validator.pick(match)
        inquiry.pass_on(picked.warnings)
        inquiry.spend("selection", picked.usage)
        indexes.append(picked.index)
        return picked.index

    inquiry.begin("selection")
    candidates = await knock_out(rank(inquiry.trajectories, "vote"), judge)
    if unread := indexes.count(None):
        message = f"The selector named no query in {unread} of {len(indexes)} groups"
        inquiry.warn("selection_unread", f"{message}; there, the most votes won.")
    return candidates
