"""The store as the orchestrator uses it: off the event loop, and never waited for long."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from marsql_core.contracts.answers import Answer, Feedback, KeptFeedback, Question
from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import (
    InputError,
    InvalidCorrection,
    MarsqlError,
    StoreUnavailable,
)
from marsql_core.contracts.origins import ANYWHERE, Origin, Origins
from marsql_core.contracts.ports import Precedent, Sandbox
from marsql_core.contracts.results import SandboxQuery
from marsql_core.sql.text import normalise
from marsql_orchestrator import metrics
from marsql_orchestrator.memory.recall import Memory, Recalled
from marsql_orchestrator.store import Owner, Store
from marsql_orchestrator.store.jobs import JobStore
from marsql_orchestrator.store.threads import Threads

T = TypeVar("T")

EXPIRE_EVERY_S = 3600
LOSS_REPORTED = timedelta(minutes=15)

log = logging.getLogger(__name__)


class History:
    def __init__(self, store: Store, sandbox: Sandbox, origins: Origins, timeout_s: float) -> None:
        self._store = store
        self._memory = Memory(store)
        self._sandbox = sandbox
        self._origins = origins
        self._threads = Threads(timeout_s)
        self._next_expiry = 0.0

    async def check(self) -> list[str]:
        """Raises while the store is down. One that works again tells of its loss for a while."""
        await self._call(self._store.check)
        loss = self._store.loss
        recent = loss and datetime.now(UTC) - loss.noticed_at < LOSS_REPORTED
        return [loss.message] if loss and recent else []

    async def recall(self, question: Question, owner: Owner) -> Recalled:
        origin = await self._origin(question.database)
        return await self._call(lambda: self._memory.recall(question, owner.id, origin))

    async def keep(self, owner: Owner, answer: Answer, earlier: list[Precedent]) -> None:
        origin = await self._origin(answer.database)
        await self._call(lambda: self._memory.keep(owner.id, answer, earlier, origin))

    async def answer(self, owner: Owner, answer_id: str) -> Answer:
        return await self._call(lambda: self._store.answer(owner, answer_id))

    async def answers(
        self,
        owner: Owner,
        most: int,
        before: int | None,
        database: str | None,
        conversation: str | None,
    ) -> Page[Answer]:
        origin = await self._origin(database) if database else ANYWHERE
        equal = {"database": database, "conversation": conversation}
        return await self._call(lambda: self._store.answers(owner, most, before, origin, **equal))

    async def delete(self, owner: Owner, answer_id: str) -> None:
        await self._call(lambda: self._store.delete(owner, answer_id))

    async def feedback(self, owner: Owner, answer_id: str, given: Feedback) -> KeptFeedback:
        answer = await self.answer(owner, answer_id)
        if given.sql is None and given.correct and answer.sql is None:
            raise InputError("That answer has no query to confirm. Give the right one as `sql`.")
        if given.sql is not None:
            same = normalise(given.sql) == normalise(answer.sql or "")
            if same and not given.correct:
                raise InputError("`sql` is the answer's own query. Change it, or call it correct.")
            await self._require_it_runs(answer, given.sql)
            given = given.replace(correct=same)
        await self._call(lambda: self._store.judge(owner, answer_id, given))
        metrics.count_feedback(given)
        kept = (await self.answer(owner, answer_id)).feedback
        if kept is None:
            raise InputError("The feedback was withdrawn at the same moment.")
        return kept

    async def withdraw(self, owner: Owner, answer_id: str) -> None:
        await self._call(lambda: self._store.judge(owner, answer_id, None))

    async def with_jobs(self, work: Callable[[JobStore], T]) -> T:
        return await self._call(lambda: work(self._store.jobs))

    async def aclose(self) -> None:
        self._store.close()

    async def _origin(self, database: str) -> Origin:
        try:
            return await self._origins.origin(database)
        except MarsqlError as error:
            cause = f"The store was not told which database {database!r} is. {error}"
            raise StoreUnavailable(cause) from error

    async def _require_it_runs(self, answer: Answer, sql: str) -> None:
        origin = await self._origins.origin(answer.database)
        if not await self._call(lambda: self._store.is_from(answer.id, origin)):
            raise InvalidCorrection(
                "The query was not kept, because it cannot be tried: the answer is from another "
                f"database than the one that is now named {answer.database!r}."
            )
        query = SandboxQuery(database=answer.database, sql=sql, max_rows=0, hints=True)
        if (result := await self._sandbox.execute(query)).error:
            causes = " ".join(notice.message for notice in (result.error, *result.hints))
            raise InvalidCorrection(f"The query was not kept, because it does not run: {causes}")

    async def _call(self, work: Callable[[], T]) -> T:
        try:
            done = await self._threads.call(work)
        except TimeoutError:
            late = f"The store did not answer in {self._threads.timeout_s:g} s (store.timeout_s)."
            raise StoreUnavailable(late) from None
        if time.monotonic() >= self._next_expiry:
            self._next_expiry = time.monotonic() + EXPIRE_EVERY_S
            self._threads.start(self._expire)
        return done

    def _expire(self) -> None:
        try:
            self._store.expire()
        except StoreUnavailable as error:
            log.warning("Old answers were not removed. %s", error)
