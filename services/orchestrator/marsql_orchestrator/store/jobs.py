"""The store's queries about long questions and idempotency keys."""

import json
from collections.abc import Collection
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import IdempotencyConflict, JobCancelled, JobLost, UnknownJob
from marsql_core.contracts.question_jobs import JobStatus, QuestionJob
from marsql_core.settings.sections import StoreSettings
from marsql_orchestrator.store import redaction
from marsql_orchestrator.store.columns import in_utc, storable
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.owners import Owner
from marsql_orchestrator.store.tables import answers, jobs

LEASE_S = 15.0
"""A running job whose replica has not renewed it for this long has failed."""
KEPT_S = 24 * 3600

LOST = Notice(code=JobLost.code, message="The replica that had the question stopped. Ask again.")
CANCELLED = Notice(code=JobCancelled.code, message="The job was cancelled.")

_RUNNING = jobs.c.status == "running"


class JobStore:
    def __init__(self, connector: Connector, settings: StoreSettings) -> None:
        self._connector = connector
        self._keep_rows = settings.keep_rows
        # The store's clock, so that the replicas' need not agree.
        self._now = sa.literal_column(
            "((julianday('now') - 2440587.5) * 86400)"
            if connector.is_file
            else "CAST(EXTRACT(epoch FROM clock_timestamp()) AS double precision)",
            sa.Double,
        )

    def create(self, owner: Owner, job_id: str, question: Question, key: str | None) -> QuestionJob:
        """A new job; or the one that has this idempotency key, unless it came to no answer."""
        digest = key and sha256(json.dumps([owner.id, owner.user, key]).encode()).hexdigest()
        with self._connector.transaction(alone=bool(key)) as connection:
            keyed = jobs.c.idempotency_key == digest
            if key and (first := self._find(connection, keyed)):
                if Question.model_validate_json(first.question) != question:
                    raise IdempotencyConflict(
                        "That idempotency key was sent with another request. Give this its own."
                    )
                if first.status in ("running", "succeeded"):
                    return _job(first)
                connection.execute(jobs.update().where(keyed).values(idempotency_key=None))
            job = QuestionJob(id=job_id, status="running", created_at=datetime.now(UTC))
            row = job.model_dump(exclude_none=True) | owner.columns
            row |= {"database": storable(question.database), "question": question.model_dump_json()}
            connection.execute(
                jobs.insert().values(**row, idempotency_key=digest, touched_at=self._now)
            )
            return job

    def one(self, owner: Owner, job_id: str) -> tuple[QuestionJob, Question]:
        with self._connector.transaction() as connection:
            if row := self._find(connection, _owned(owner, job_id)):
                return _job(row), Question.model_validate_json(row.question)
        raise UnknownJob(
            "This key has no such job. One is kept for a day, or until its answer is deleted, "
            "and may belong to a `user`."
        )

    def renew(self, job_ids: Collection[str]) -> set[str]:
        """Returns those that are still to run."""
        renewal = jobs.update().where(jobs.c.id.in_(job_ids), _RUNNING).values(touched_at=self._now)
        return {row.id for row in self._connector.rows(renewal.returning(jobs.c.id))}

    def succeed(self, answer: Answer) -> None:
        kept = answer if self._keep_rows else redaction.bare(answer)
        in_history = sa.select(answers.c.id).where(answers.c.id == answer.id).scalar_subquery()
        self._end(self._ending(jobs.c.id == answer.id, "succeeded", kept).values(answer=in_history))

    def fail(self, job_id: str, error: Notice) -> None:
        self._end(self._ending(jobs.c.id == job_id, "failed", error))

    def cancel(self, owner: Owner, job_id: str) -> None:
        self._end(self._ending(_owned(owner, job_id), "cancelled", CANCELLED))

    def expire(self) -> None:
        self._connector.in_batches(jobs.delete(), jobs.c.touched_at < self._now - KEPT_S)

    def _find(self, connection: sa.Connection, which: sa.ColumnElement[bool]) -> Any:
        """Whoever finds that a lease has run out ends the job, since its replica will not."""
        is_lost = _RUNNING & (jobs.c.touched_at < self._now - LEASE_S)
        query = jobs.select().add_columns(is_lost.label("is_lost")).where(which)
        row = connection.execute(query).first()
        if row and row.is_lost:
            connection.execute(self._ending(which & is_lost, "failed", LOST))
            row = connection.execute(query).first()
        return row

    def _ending(
        self, which: sa.ColumnElement[bool], status: JobStatus, outcome: Answer | Notice
    ) -> sa.Update:
        """The first ending holds."""
        ended = {"status": status, "outcome": outcome.model_dump_json(), "touched_at": self._now}
        return jobs.update().where(which, _RUNNING).values(ended)

    def _end(self, ending: sa.Update) -> None:
        with self._connector.transaction() as connection:
            connection.execute(ending)


def _owned(owner: Owner, job_id: str) -> sa.ColumnElement[bool]:
    return owner.owns(jobs) & (jobs.c.id == storable(job_id))


def _job(row: Any) -> QuestionJob:
    job = QuestionJob(id=row.id, status=row.status, created_at=in_utc(row.created_at))
    if row.status == "succeeded":
        return job.replace(answer=Answer.model_validate_json(row.outcome))
    return job.replace(error=row.outcome and Notice.model_validate_json(row.outcome))
