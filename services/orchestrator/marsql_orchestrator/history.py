"""The store as the orchestrator uses it: off the event loop, and never waited for long."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from marsql_core.answers import Answer, Feedback, KeptFeedback, Question
from marsql_core.data import Page
from marsql_core.errors import InputError, InvalidCorrection, StoreUnavailable
from marsql_core.ports import Precedent, Sandbox
from marsql_core.results import SandboxQuery
from marsql_core.sql_text import normalise
from marsql_orchestrator import metrics
from marsql_orchestrator.memory.recall import Memory, Recalled
from marsql_orchestrator.store import Owner, Store
from marsql_orchestrator.store.threads import Threads

T = TypeVar("T")

EXPIRE_EVERY_S = 3600

log = logging.getLogger(__name__)


class History:
    def __init__(self, store: Store, sandbox: Sandbox, timeout_s: float) -> None:
        self._store = store
        self._memory = Memory(store)
        self._sandbox = sandbox
        self._threads = Threads(timeout_s)
        self._next_expiry = 0.0

    async def check(self) -> None:
        await self._call(self._store.check)

    async def recall(self, question: Question, owner: Owner) -> Recalled:
        return await self._call(lambda: self._memory.recall(question, owner.id))

    async def keep(self, owner: Owner, answer: Answer, earlier: list[Precedent]) -> None:
        await self._call(lambda: self._memory.keep(owner.id, answer, earlier))

    async def answer(self, owner: Owner, answer_id: str) -> Answer:
        return await self._call(lambda: self._store.answer(owner, answer_id))

    async def answers(
        self, owner: Owner, most: int, before: int | None, **equal: str | None
    ) -> Page[Answer]:
        return await self._call(lambda: self._store.answers(owner, most, before, **equal))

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
            await self._require_it_runs(answer.database, given.sql)
            given = given.replace(correct=same)
        await self._call(lambda: self._store.judge(owner, answer_id, given))
        metrics.count_feedback(given)
        kept = (await self.answer(owner, answer_id)).feedback
        if kept is None:
            raise InputError("The feedback was withdrawn at the same moment.")
        return kept

    async def withdraw(self, owner: Owner, answer_id: str) -> None:
        await self._call(lambda: self._store.judge(owner, answer_id, None))

    async def aclose(self) -> None:
        self._store.close()

    async def _require_it_runs(self, database: str, sql: str) -> None:
        query = SandboxQuery(database=database, sql=sql, max_rows=0, hints=True)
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
