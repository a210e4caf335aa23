"""From trajectories to the pick, its confidence, or the reason that there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import BrokenPlugin, MarsqlError
from marsql_core.selection.judge import Judge
from marsql_core.selection.ranking import has_vote, rank
from marsql_core.selection.reasons import too_doubtful, why_none
from marsql_core.selection.selectors import SELECTORS


@dataclass
class Decision:
    """What `select` came to."""

    trajectories: list[Trajectory]
    """With the verifier's scores, if it was asked."""
    candidates: list[Candidate] = field(default_factory=list)
    """Best first."""
    winner: Candidate | None = None
    confidence: float | None = None
    """In the best candidate, even if that is too little for it to win."""
    reason: Notice | None = None
    """Why there is no winner."""
    warnings: list[Notice] = field(default_factory=list)
    failure: MarsqlError | None = None
    """The judge's, after which a vote decided."""


async def decide(
    trajectories: Sequence[Trajectory],
    selector: str,
    judge: Judge | None = None,
    min_confidence: float = 0,
    answerable: float = 1,
) -> Decision:
    """With no judge, the scores are those that the trajectories have. If it fails, they vote.

    `answerable` is the ranker's probability that the question is about the database. Like its
    other figures, it counts only for a selector that needs fits.
    """
    chosen, decision = SELECTORS[selector], Decision(list(trajectories))
    try:
        decision.candidates = await _rank(decision, selector, judge)
    except BrokenPlugin:
        raise
    except MarsqlError as error:
        decision.failure = error
        decision.candidates = _vote(decision, "validation_unavailable", str(error))
    best = next((candidate for candidate in decision.candidates if candidate.votes), None)
    if best is None:
        decision.reason = why_none(decision.trajectories)
        return decision
    with SELECTORS.blaming(selector):
        sure = chosen.confidence(best, decision.trajectories)
        if not 0 <= sure <= 1:
            raise ValueError(f"a confidence is from 0 to 1, not {sure}")
        decision.confidence = round(sure * (answerable if chosen.needs == "fits" else 1), 3)
    if decision.confidence < min_confidence:
        decision.reason = too_doubtful(decision.confidence, min_confidence)
    else:
        decision.winner = best
    return decision


async def _rank(decision: Decision, name: str, judge: Judge | None) -> list[Candidate]:
    selector, running = SELECTORS[name], list(filter(has_vote, decision.trajectories))
    if selector.needs == "scores" and not running:
        return rank(decision.trajectories, "vote")
    if selector.needs == "scores" and judge:
        given = (await judge.score(running)).scores
        if all(score is None for score in given):
            cause = "The verifier gave no probabilities of Yes and No, or its prompts did not fit."
            return _vote(decision, "no_logprobs", cause)
        scores = {t.number: score for t, score in zip(running, given, strict=True)}
        decision.trajectories = [
            t.replace(score=scores.get(t.number)) for t in decision.trajectories
        ]
    ranked = rank(decision.trajectories, name)
    if not (selector.compare and judge):
        return ranked
    picks: list[int | None] = []

    async def pick_best(rivals: list[Candidate]) -> int | None:
        picked = await judge.pick(rivals)
        decision.warnings += picked.warnings
        picks.append(picked.index)
        return picked.index

    with SELECTORS.blaming(name):
        ranked = list(await selector.compare(ranked, pick_best))
    if unread := picks.count(None):
        message = f"The selector named no query in {unread} of {len(picks)} groups"
        decision.warnings.append(
            Notice(code="selection_unread", message=f"{message}; there, the most votes won.")
        )
    return ranked


def _vote(decision: Decision, code: str, cause: str) -> list[Candidate]:
    decision.warnings.append(Notice(code=code, message=f"A vote picked the answer. {cause}"))
    return rank(decision.trajectories, "vote")
