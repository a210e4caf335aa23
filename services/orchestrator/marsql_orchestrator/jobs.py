"""Questions that outlast their request. Any replica can tell of one, or cancel it."""

import asyncio
import logging
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from marsql_core.contracts.answers import Answer, Progress, Question, Started
from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import StoreUnavailable, error_for
from marsql_core.contracts.ports import Listener
from marsql_core.contracts.question_jobs import QuestionJob
from marsql_core.contracts.results import Query
from marsql_core.http.context import without_deadline
from marsql_core.http.problems import as_problem
from marsql_orchestrator import metrics
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.store import Owner, Store
from marsql_orchestrator.store.jobs import LOST

RENEW_EVERY_S = 1.0
POLL_S = 0.5
ENDING_TRIES = 10

log = logging.getLogger(__name__)


@dataclass
class _LocalJob:
    """One that runs on this replica."""

    listener: Listener | None
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    """Set too if it is refused."""
    refusal: Exception | None = None
    answer: Answer | None = None
    task: asyncio.Task[None] = field(init=False)

    def report(self, event: Started | Progress) -> None:
        if self.listener:
            self.listener(event)


class QuestionJobs:
    def __init__(self, pipeline: Orchestrator) -> None:
        self._pipeline = pipeline
        self._running: dict[str, _LocalJob] = {}
        self._renewing: asyncio.Task[None] | None = None

    async def ask(
        self, question: Question, listener: Listener | None, owner: Owner, key: str | None
    ) -> Answer:
        """With an idempotency key, the work goes on if the caller hangs up, for its retry."""
        if key is None or not self._pipeline.keeps_history:
            return await self._pipeline.ask(question, listener, owner)
        job, own = await self._start(question, listener, owner, key)
        try:
            while job.status == "running":
                if local := self._running.get(job.id):
                    await asyncio.wait([local.task])
                else:
                    await asyncio.sleep(POLL_S)
                if own.answer:
                    return own.answer
                job = await self.job(owner, job.id)
        finally:
            own.listener = None
        if job.error:
            raise error_for(job.error.code, job.error.message)
        assert job.answer is not None
        return job.answer

    async def submit(self, question: Question, owner: Owner, key: str | None) -> QuestionJob:
        """Returns once the question has its place in the queue. One that is refused raises."""
        job, _ = await self._start(question, None, owner, key)
        return job

    async def job(self, owner: Owner, job_id: str) -> QuestionJob:
        store = self._pipeline.history.store
        job, question = await store.call(lambda store: store.jobs.one(owner, job_id))
        if job.answer and job.answer.sql and not store.blocking.settings.keep_rows:
            asked = question.model_dump(include={"database", "max_rows", "user"})
            result = await self._pipeline.execute(Query(sql=job.answer.sql, **asked), owner)
            return job.replace(answer=job.answer.replace(result=result))
        return job

    async def cancel(self, owner: Owner, job_id: str) -> QuestionJob:
        """Another replica stops its work when it next renews the lease."""
        await self._pipeline.history.store.call(lambda store: store.jobs.cancel(owner, job_id))
        job = await self.job(owner, job_id)
        if job.status == "cancelled" and (local := self._running.get(job_id)):
            local.task.cancel()
        return job

    async def drain(self, seconds: float) -> bool:
        """Whether all have ended within that time."""
        if self._running:
            await asyncio.wait([job.task for job in self._running.values()], timeout=seconds)
        return not self._running

    async def aclose(self) -> None:
        tasks = [job.task for job in self._running.values()]
        tasks += [self._renewing] if self._renewing else []
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _start(
        self, question: Question, listener: Listener | None, owner: Owner, key: str | None
    ) -> tuple[QuestionJob, _LocalJob]:
        local = _LocalJob(listener)
        # Shielded, so that a caller who hangs up leaves no job that no replica runs.
        job = await asyncio.shield(self._create(question, owner, key, local))
        if self._running.get(job.id) is local:
            await local.admitted.wait()
        if local.refusal:
            await asyncio.wait([local.task])  # so that a retry finds the idempotency key free
            raise local.refusal
        return (await self.job(owner, job.id) if job.answer else job), local

    async def _create(
        self, question: Question, owner: Owner, key: str | None, local: _LocalJob
    ) -> QuestionJob:
        new_id, store = uuid.uuid4().hex, self._pipeline.history.store
        job = await store.call(lambda store: store.jobs.create(owner, new_id, question, key))
        if job.id != new_id:
            metrics.RETRIES.inc()
            return job
        work = self._run(job.id, question, owner, local)
        local.task = asyncio.create_task(work, context=without_deadline())
        local.task.add_done_callback(lambda _: self._forget(job.id))
        self._running[job.id] = local
        metrics.JOBS_RUNNING.inc()
        if self._renewing is None or self._renewing.done():
            self._renewing = asyncio.create_task(self._renew(), context=without_deadline())
        return job

    def _forget(self, job_id: str) -> None:
        self._running.pop(job_id).admitted.set()
        metrics.JOBS_RUNNING.dec()

    async def _run(self, job_id: str, question: Question, owner: Owner, local: _LocalJob) -> None:
        try:
            answer = await self._pipeline.ask(
                question, local.report, owner, job_id, on_admitted=local.admitted.set
            )
        except asyncio.CancelledError:
            # A job that its owner cancelled has ended already, so this tells only of a shutdown.
            await self._end("cancelled", lambda store: store.jobs.fail(job_id, LOST), tries=1)
        except Exception as error:
            if not local.admitted.is_set():
                local.refusal = error
            problem = as_problem(error)
            if problem["code"] == "internal_error":
                log.exception("A job failed")
            notice = Notice(code=problem["code"], message=problem["detail"])
            tries = 1 if local.refusal else ENDING_TRIES
            await self._end("failed", lambda store: store.jobs.fail(job_id, notice), tries)
        else:
            local.answer = answer
            await self._end("succeeded", lambda store: store.jobs.succeed(answer), ENDING_TRIES)

    async def _end(self, status: str, write: Callable[[Store], None], tries: int) -> None:
        """If the store stays down, the lease runs out, and the job is then seen to have failed."""
        for left in reversed(range(tries)):
            try:
                await self._pipeline.history.store.call(write)
            except StoreUnavailable as error:
                log.warning("The end of a job was not stored. %s", error)
                await asyncio.sleep(RENEW_EVERY_S if left else 0)
            else:
                metrics.JOBS.labels(status).inc()
                return

    async def _renew(self) -> None:
        while self._running:
            await asyncio.sleep(RENEW_EVERY_S)
            with suppress(StoreUnavailable):
                await self._renew_once(dict(self._running))

    async def _renew_once(self, jobs: dict[str, _LocalJob]) -> None:
        still = await self._pipeline.history.store.call(lambda store: store.jobs.renew(jobs.keys()))
        for job_id in jobs.keys() - still:
            if not jobs[job_id].task.cancelling():
                jobs[job_id].task.cancel()
