"""From trajectories to the pick, its confidence, or the reason that there is none."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from marsql_core.contracts.answers import Candidate, Trajectory
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import BrokenPlugin, MarsqlError
from marsql_core.selection.judge import Judge
from marsql_core.selection.ranking import has_vote, rank
from marsql_core.selection.reasons import (
    ambiguous,
    question_for_user,
    too_doubtful,
    why_none,
    why_picked,
)
from marsql_core.selection.selectors import SELECTORS
from marsql_core.selection.splits import find_split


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
    why: Notice | None = None
    """The rule that picked the winner."""
    readings: list[Candidate] = field(default_factory=list)
    """In a near tie, the winner and the rivals that are near it."""


async def decide(
    trajectories: Sequence[Trajectory],
    selector: str,
    judge: Judge | None = None,
    min_confidence: float = 0,
    answerable: float = 1,
    question: str = "",
) -> Decision:
    """With no judge, the scores are those that the trajectories have. If it fails, they vote.

    `answerable` is the ranker's probability that the question is about the database. Like its
    other figures, it counts only for a selector that needs fits.
    """
    decision = Decision(list(trajectories))
    if asked := question_for_user(trajectories):
        decision.candidates, decision.reason = (
            rank(trajectories, "vote", question),
            ambiguous(asked),
        )
        return decision
    try:
        selector = await _rank(decision, selector, judge, question)
    except BrokenPlugin:
        raise
    except MarsqlError as error:
        decision.failure = error
        selector = _vote(decision, question, "validation_unavailable", str(error))
    best = next((candidate for candidate in decision.candidates if candidate.votes), None)
    if best is None:
        decision.reason = why_none(decision.trajectories)
        return decision
    chosen = SELECTORS[selector]
    with SELECTORS.blaming(selector):
        sure = chosen.confidence(best, decision.trajectories)
        if not 0 <= sure <= 1:
            raise ValueError(f"a confidence is from 0 to 1, not {sure}")
    if split := find_split(decision.candidates, decision.trajectories, chosen):
        sure = min(sure, split.share)
    decision.confidence = round(sure * (answerable if chosen.needs == "fits" else 1), 3)
    if decision.confidence < min_confidence:
        decision.reason = too_doubtful(decision.confidence, min_confidence)
        return decision
    decision.winner = best
    decision.why = why_picked(decision.candidates, decision.trajectories, selector)
    if any(t.number == best.trajectories[0] and t.values_stored is False for t in trajectories):
        message = "The query finds nothing, and looks for a text that is not in the data."
        decision.warnings.append(Notice(code="value_missing", message=message))
    if split:
        decision.readings = split.readings
        decision.warnings.append(split.warning)
    return decision


async def _rank(decision: Decision, name: str, judge: Judge | None, question: str) -> str:
    """Fills in the candidates, and returns the name of the selector that ranked them."""
    selector, running = SELECTORS[name], list(filter(has_vote, decision.trajectories))
    if selector.needs == "scores" and not running:
        decision.candidates = rank(decision.trajectories, "vote")
        return "vote"
    if selector.needs == "scores" and judge:
        given = (await judge.score(running)).scores
        if all(score is None for score in given):
            cause = "The verifier gave no probabilities of Yes and No, or its prompts did not fit."
            return _vote(decision, question, "no_logprobs", cause)
        scores = {t.number: score for t, score in zip(running, given, strict=True)}
        decision.trajectories = [
            t.replace(score=scores.get(t.number)) for t in decision.trajectories
        ]
    decision.candidates = rank(decision.trajectories, name, question)
    if not (selector.compare and judge):
        return name
    picks: list[int | None] = []

    async def pick_best(rivals: list[Candidate]) -> int | None:
        picked = await judge.pick(rivals)
        decision.warnings += picked.warnings
        picks.append(picked.index)
        return picked.index

    with SELECTORS.blaming(name):
        decision.candidates = list(await selector.compare(decision.candidates, pick_best))
    if unread := picks.count(None):
        message = f"The selector named no query in {unread} of {len(picks)} groups"
        decision.warnings.append(
            Notice(code="selection_unread", message=f"{message}; there, the most votes won.")
        )
    return "vote" if picks and unread == len(picks) and SELECTORS.is_ours(name) else name


def _vote(decision: Decision, question: str, code: str, cause: str) -> str:
    decision.warnings.append(Notice(code=code, message=f"A vote picked the answer. {cause}"))
    decision.candidates = rank(decision.trajectories, "vote", question)
    return "vote"
