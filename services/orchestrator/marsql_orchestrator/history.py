"""Past answers, the feedback on them, and what is recalled of both."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from marsql_core.contracts.answers import (
    Answer,
    ChosenReading,
    Feedback,
    Grounding,
    KeptFeedback,
    Question,
    Usage,
)
from marsql_core.contracts.data import Notice, Page
from marsql_core.contracts.errors import (
    InputError,
    InvalidCorrection,
    MarsqlError,
    StoreUnavailable,
)
from marsql_core.contracts.origins import ANYWHERE, Origin, Origins
from marsql_core.contracts.ports import HistoryQuery, Precedent, Sandbox
from marsql_core.contracts.records import AuditedAction
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_core.contracts.users import User
from marsql_core.http.sent_queries import execute_reported
from marsql_core.sql.text import normalise
from marsql_orchestrator import metrics
from marsql_orchestrator.clarifying import as_chosen
from marsql_orchestrator.ledger import Entry, Ledger
from marsql_orchestrator.memory.recall import Memory, Recalled
from marsql_orchestrator.store import Audience, Owner
from marsql_orchestrator.store.awaited import AwaitedStore


class History:
    def __init__(
        self, store: AwaitedStore, ledger: Ledger, sandbox: Sandbox, origins: Origins
    ) -> None:
        self.store = store
        self._ledger = ledger
        self._memory = Memory(store.blocking)
        self._sandbox = sandbox
        self._origins = origins

    async def audience(self, database: str, user: User | None, names: Collection[str]) -> Audience:
        """`names` are the attributes that the database's rules use."""
        origin = await self._origin(database)
        return Audience(**origin.model_dump(), tenant=user.tenant(names) if user else "")

    async def recall(self, question: Question, owner: Owner, audience: Audience) -> Recalled:
        return await self.store.call(lambda _: self._memory.recall(question, owner, audience))

    async def keep(
        self, owner: Owner, answer: Answer, earlier: list[Precedent], audience: Audience
    ) -> None:
        await self.store.call(lambda _: self._memory.keep(owner, answer, earlier, audience))

    async def answer(self, owner: Owner, answer_id: str, trajectories: bool = False) -> Answer:
        kept = await self.store.call(lambda store: store.answers.one(owner, answer_id))
        return kept if trajectories else kept.replace(trajectories=None)

    async def answers(self, owner: Owner, query: HistoryQuery) -> Page[Answer]:
        origin = await self._origin(query.database) if query.database else ANYWHERE
        return await self.store.call(lambda store: store.answers.page(owner, query, origin))

    async def delete(self, owner: Owner, answer_id: str) -> None:
        async with self._entry(owner, "delete", await self.answer(owner, answer_id)):
            await self.store.call(lambda store: store.answers.delete(owner, answer_id))

    async def share(self, owner: Owner, answer_id: str, shared: bool) -> None:
        answer = await self.answer(owner, answer_id)
        async with self._entry(owner, "share" if shared else "unshare", answer):
            await self.store.call(lambda store: store.answers.share(owner, answer_id, shared))

    async def shared_answer(self, reader: Owner, answer_id: str) -> Answer:
        """Its question and its query, as corrected. Nothing in it was read from the database."""
        found = await self.store.call(lambda store: store.answers.shared(reader, answer_id))
        origin = await self._origin(found.database)
        await self.store.call(lambda store: store.answers.shared(reader, answer_id, origin))
        asked = {"id", "created_at", "database", "question", "evidence", "now", "model", "source"}
        sql = (found.feedback and found.feedback.sql) or found.sql
        doubt = Notice(code="marked_wrong", message="Whoever shared this answer marked it wrong.")
        return Answer(
            **found.model_dump(include=asked),
            status="answered" if sql else "no_answer",
            sql=sql,
            result=None,
            confidence=None,
            grounding=Grounding(tables={}),
            candidates=[],
            reason=None if sql else found.reason,
            warnings=[doubt] if found.feedback and not found.feedback.sql else [],
            usage=Usage(trajectories=0, seconds=0),
            shared=True,
            own=False,
        )

    async def choose(self, owner: Owner, answer_id: str, chosen: ChosenReading) -> Answer:
        """The answer becomes that of the reading, for history and follow-ups too."""
        answer = await self.answer(owner, answer_id, trajectories=True)
        options = answer.clarification.options if answer.clarification else []
        if chosen.option >= len(options):
            raise InputError(f"That answer has {len(options)} options, numbered from 0.")
        if answer.feedback:
            raise InputError("That answer has feedback, on the query that it has now. Withdraw it.")
        sql = options[chosen.option].sql
        query = SandboxQuery(database=answer.database, sql=sql, max_rows=chosen.max_rows)
        async with self._entry(owner, "choose", answer):
            result = await self._tried(answer_id, query, owner)
            answer = as_chosen(answer, sql, result)
            await self.store.call(lambda store: store.answers.replace(owner, answer))
        metrics.CLARIFICATIONS.labels("another" if chosen.option else "first").inc()
        if chosen.remember:
            kept = await self.feedback(owner, answer_id, Feedback(correct=True))
            answer = answer.replace(feedback=kept)
        return answer.replace(trajectories=None)

    async def feedback(self, owner: Owner, answer_id: str, given: Feedback) -> KeptFeedback:
        answer = await self.answer(owner, answer_id)
        if given.sql is None and given.correct and answer.sql is None:
            raise InputError("That answer has no query to confirm. Give the right one as `sql`.")
        async with self._entry(owner, "feedback", answer) as entry:
            if given.sql is not None:
                same = normalise(given.sql) == normalise(answer.sql or "")
                if same and not given.correct:
                    raise InputError(
                        "`sql` is the answer's own query. Change it, or call it correct."
                    )
                await self.require_it_runs(answer.database, answer_id, given.sql)
                given = given.replace(correct=same)
            entry.change = given.model_dump() | {"sql": given.sql or answer.sql}
            await self.store.call(lambda store: store.feedback.judge(owner, answer_id, given))
        metrics.count_feedback(given)
        kept = (await self.answer(owner, answer_id)).feedback
        if kept is None:
            raise InputError("The feedback was withdrawn at the same moment.")
        return kept

    async def withdraw(self, owner: Owner, answer_id: str) -> None:
        async with self._entry(owner, "withdraw", await self.answer(owner, answer_id)):
            await self.store.call(lambda store: store.feedback.judge(owner, answer_id, None))

    async def require_it_runs(self, database: str, answer_id: str, sql: str) -> None:
        await self._tried(
            answer_id, SandboxQuery(database=database, sql=sql, max_rows=0, hints=True)
        )

    async def _tried(
        self, answer_id: str, query: SandboxQuery, reader: Owner | None = None
    ) -> Result:
        if (result := await self.run_as_asker(answer_id, query, reader)) is None:
            raise InvalidCorrection(
                "The query was not kept, because it cannot be tried: the answer is from another "
                f"database than the one that is now named {query.database!r}."
            )
        if result.error:
            causes = " ".join(notice.message for notice in (result.error, *result.hints))
            raise InvalidCorrection(f"The query was not kept, because it does not run: {causes}")
        return result

    async def run_as_asker(
        self, answer_id: str, query: SandboxQuery, reader: Owner | None = None
    ) -> Result | None:
        """Under the rules for whoever got that answer. None if it came from a namesake.

        A `reader` will see the rows, so its present attributes hold. Only a user who is named by
        id keeps those that the call leaves out.
        """
        origin = await self._origins.origin(query.database)
        asker = await self.store.call(lambda store: store.answers.asker(answer_id, origin))
        if asker is None:
            return None
        if reader:
            kept = asker.attributes if reader.user else {}
            asker = asker.replace(attributes=kept | dict(reader.values))
        user = asker if asker.attributes else None
        return await execute_reported(self._sandbox, query.replace(user=user))

    @asynccontextmanager
    async def _entry(
        self, owner: Owner, action: AuditedAction, answer: Answer
    ) -> AsyncIterator[Entry]:
        """With the asker's attributes, which a call that names only the user's id lacks."""
        asker = await self.store.call(lambda store: store.answers.asker(answer.id))
        about = {"answer_id": answer.id, "question": answer.question}
        async with self._ledger.entry(
            owner.acting_for(asker), action, answer.database, **about
        ) as entry:
            yield entry

    async def _origin(self, database: str) -> Origin:
        try:
            return await self._origins.origin(database)
        except MarsqlError as error:
            cause = f"The store was not told which database {database!r} is. {error}"
            raise StoreUnavailable(cause) from error
