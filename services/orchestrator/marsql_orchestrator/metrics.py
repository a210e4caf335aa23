"""What the orchestrator counts and logs about each question."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from prometheus_client import Counter, Gauge, Histogram

from marsql_core.contracts.answers import Answer, Critique, Feedback, Stage, Trajectory
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import MarsqlError
from marsql_core.http.metrics import SECONDS

QUESTIONS = Counter("marsql_questions", "By status, problem code or `cancelled`", ["outcome"])
IN_FLIGHT = Gauge("marsql_questions_in_flight", "Questions being answered")
QUEUED = Gauge("marsql_questions_queued", "Questions waiting for their turn")
STAGE_SECONDS = Histogram("marsql_stage_seconds", "Time in a stage", ["stage"], buckets=SECONDS)
STAGE_ERRORS = Counter("marsql_stage_errors", "Calls to an agent that failed", ["stage"])
TOKENS = Counter("marsql_tokens", "Tokens", ["stage", "kind"])
CACHED_TOKENS = Counter("marsql_cached_tokens", "Prompt tokens not computed again", ["stage"])
TRAJECTORIES = Counter("marsql_trajectories", "Trajectories", ["stop_reason"])
TURNS = Histogram("marsql_trajectory_turns", "Turns taken", buckets=(1, 2, 3, 4, 5, 6, 10, 21))
SETBACKS = Counter(
    "marsql_setbacks", "First queries that failed or found nothing: `mended` or not", ["outcome"]
)
AGREEMENT = Histogram(
    "marsql_agreement",
    "The share of trajectories that reached the answer's result",
    buckets=[eighths / 8 for eighths in range(1, 9)],
)
CRITIQUES = Counter("marsql_critiques", "Critiques", ["aspect", "verdict"])
FIXES = Counter("marsql_fixes", "Rewrites by the fixer: `kept` or `dropped`", ["outcome"])
FEEDBACK = Counter("marsql_feedback", "`right`, `wrong` or `corrected`", ["verdict"])
REMEMBERED = Counter("marsql_remembered", "Questions answered from memory")
WARNINGS = Counter("marsql_warnings", "Warnings on answers", ["code"])
PICKS = Counter("marsql_picks", "Answers, by the rule that picked them", ["why"])
CLARIFICATIONS = Counter(
    "marsql_clarifications",
    "Questions `asked` back, and then the `first` reading chosen or `another`",
    ["outcome"],
)
SUMMARIES = Counter("marsql_summaries", "`written`, `dropped` or `unavailable`", ["outcome"])
CURATIONS = Counter("marsql_curations", "A curator's changes: `edit` or `remove`", ["action"])
AUDIT_RECORDS = Counter("marsql_audit_records", "`stored`, or only `logged`", ["outcome"])
JOBS = Counter("marsql_jobs", "Jobs that ended on this replica", ["status"])
JOBS_RUNNING = Gauge("marsql_jobs_running", "Jobs on this replica")
RETRIES = Counter("marsql_idempotent_retries", "Requests that were given an earlier one's job")
KEY_QUESTIONS = Counter("marsql_key_questions", "Questions, with metrics_by_key", ["key"])
KEY_TOKENS = Counter("marsql_key_tokens", "Tokens, with metrics_by_key", ["key"])

# At 0 from the start, so that the first of each shows as a rise.
for _metric, _labels in (
    (STAGE_ERRORS, get_args(Stage)),
    (SETBACKS, ("mended", "not_mended")),
    (FEEDBACK, ("right", "wrong", "corrected")),
    (CLARIFICATIONS, ("asked", "first", "another")),
    (SUMMARIES, ("written", "dropped", "unavailable")),
    (CURATIONS, ("edit", "remove")),
    (AUDIT_RECORDS, ("stored", "logged")),
    (JOBS, ("succeeded", "failed", "cancelled")),
):
    for _label in _labels:
        _metric.labels(_label)

log = logging.getLogger(__name__)


@contextmanager
def counting_failures() -> Iterator[None]:
    try:
        yield
    except (Exception, asyncio.CancelledError) as error:
        QUESTIONS.labels(outcome_of(error)).inc()
        raise


@contextmanager
def measuring(stage: Stage) -> Iterator[None]:
    with STAGE_SECONDS.labels(stage).time(), STAGE_ERRORS.labels(stage).count_exceptions():
        yield


def outcome_of(error: BaseException) -> str:
    if isinstance(error, asyncio.CancelledError):
        return "cancelled"
    return error.code if isinstance(error, MarsqlError) else MarsqlError.code


def count_for_key(key: str, tokens: Tokens) -> None:
    KEY_QUESTIONS.labels(key).inc()
    KEY_TOKENS.labels(key).inc(tokens.prompt_tokens + tokens.completion_tokens)


def count_tokens(stage: str, tokens: Tokens) -> None:
    TOKENS.labels(stage, "prompt").inc(tokens.prompt_tokens)
    CACHED_TOKENS.labels(stage).inc(tokens.cached_tokens)
    TOKENS.labels(stage, "completion").inc(tokens.completion_tokens)


def count_trajectory(trajectory: Trajectory) -> None:
    TRAJECTORIES.labels(trajectory.stop_reason.value).inc()
    TURNS.observe(len(trajectory.turns))
    if trajectory.had_setback:
        SETBACKS.labels("mended" if trajectory.finds_rows else "not_mended").inc()


def count_critiques(critiques: list[Critique]) -> None:
    verdicts = {True: "correct", False: "incorrect", None: "unread"}
    for critique in critiques:
        CRITIQUES.labels(critique.aspect, verdicts[critique.correct]).inc()


def count_feedback(feedback: Feedback) -> None:
    FEEDBACK.labels("right" if feedback.correct else "corrected" if feedback.sql else "wrong").inc()


def count_answer(answer: Answer) -> None:
    QUESTIONS.labels(answer.status).inc()
    STAGE_SECONDS.labels("question").observe(answer.usage.seconds)
    if answer.source == "memory":
        REMEMBERED.inc()
    elif answer.sql:
        AGREEMENT.observe(answer.candidates[0].votes / answer.usage.trajectories)
    if answer.why:
        PICKS.labels(answer.why.code).inc()
    if answer.clarification:
        CLARIFICATIONS.labels("asked").inc()
    warnings = [warning.code for warning in answer.warnings]
    for code in warnings:
        WARNINGS.labels(code).inc()
    fields = answer.model_dump(include={"id", "database", "status", "confidence", "usage"})
    log.info("answer", extra={"fields": fields | {"warnings": warnings}})
