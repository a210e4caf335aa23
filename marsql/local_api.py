"""The public API without a server, for `marsql.connect`."""

from marsql.assembly import Assembly
from marsql_core.contracts.answers import (
    Answer,
    ChosenReading,
    Feedback,
    KeptFeedback,
    Question,
    Suggestion,
)
from marsql_core.contracts.data import Page
from marsql_core.contracts.ports import HistoryQuery, Listener
from marsql_core.contracts.results import Query, Result
from marsql_core.contracts.schema import Database, Schema
from marsql_core.contracts.users import User
from marsql_orchestrator.store.owners import OPERATOR, Owner


class LocalApi:
    def __init__(self, assembly: Assembly) -> None:
        self._assembly = assembly
        self._pipeline, self._jobs = assembly.pipeline, assembly.jobs

    async def databases(self) -> list[Database]:
        return await self._pipeline.databases()

    async def schema(self, database: str) -> Schema:
        return await self._pipeline.schema(database)

    async def ask(
        self, question: Question, listener: Listener | None, idempotency_key: str | None
    ) -> Answer:
        await self._assembly.load_models()  # before the question's clock starts
        question = question.replace(user=question.user or self._assembly.settings.user)
        owner = OPERATOR.acting_for(question.user)
        return await self._jobs.ask(question, listener, owner, idempotency_key)

    async def execute(self, query: Query) -> Result:
        return await self._pipeline.execute(query)

    async def feedback(self, answer_id: str, feedback: Feedback, user: User | None) -> KeptFeedback:
        return await self._pipeline.feedback(answer_id, feedback, self._owner(user))

    async def choose(self, answer_id: str, chosen: ChosenReading, user: User | None) -> Answer:
        return await self._pipeline.history.choose(self._owner(user), answer_id, chosen)

    async def suggestions(self, database: str, user: User | None) -> Page[Suggestion]:
        return await self._pipeline.suggestions(database, user)

    async def answers(self, query: HistoryQuery, user: User | None) -> Page[Answer]:
        return await self._pipeline.history.answers(self._owner(user), query)

    async def answer(self, answer_id: str, include_trajectories: bool, user: User | None) -> Answer:
        owner = self._owner(user)
        return await self._pipeline.history.answer(owner, answer_id, include_trajectories)

    async def delete_answer(self, answer_id: str, user: User | None) -> None:
        await self._pipeline.history.delete(self._owner(user), answer_id)

    def _owner(self, user: User | None) -> Owner:
        return OPERATOR.acting_for(user or self._assembly.settings.user)
