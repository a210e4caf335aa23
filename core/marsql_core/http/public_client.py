"""The client of the orchestrator's public API."""

import json
from urllib.parse import urlencode

from marsql_core.contracts.answers import (
    Answer,
    ChosenReading,
    Feedback,
    KeptFeedback,
    Progress,
    Question,
    Started,
    Suggestion,
)
from marsql_core.contracts.choices import Method
from marsql_core.contracts.curation import (
    Confirmation,
    ConfirmationEdit,
    ConfirmationQuery,
    MissedQuestion,
    MissQuery,
)
from marsql_core.contracts.data import Data, Page
from marsql_core.contracts.ports import HistoryQuery, Listener, Setup
from marsql_core.contracts.question_jobs import IDEMPOTENCY_HEADER, checked_idempotency_key
from marsql_core.contracts.records import AuditQuery, AuditRecord, DailyUsage, UsageQuery
from marsql_core.contracts.results import Query, Result
from marsql_core.contracts.users import User
from marsql_core.http.clients import CatalogueClient, D, path_segment


class PipelineClient(CatalogueClient):
    internal = False

    def __init__(self, url: str, api_key: str | None = None, user: User | None = None) -> None:
        """`user` is the one who asks, where a question or a query names none."""
        super().__init__(url, api_key)
        self._user = user

    async def setup(self, method: Method) -> Setup:
        return await self._call(_with_query("/v1/setup", **method.model_dump()), None, Setup)

    async def ask(
        self,
        question: Question,
        listener: Listener | None = None,
        idempotency_key: str | None = None,
    ) -> Answer:
        def on_event(name: str, data: str) -> None:
            if listener and name == "started":
                listener(Started.model_validate_json(data))
            elif listener and name == "progress":
                listener(Progress.model_validate_json(data))

        question, headers = question.replace(user=question.user or self._user), {}
        if idempotency_key is not None:
            headers[IDEMPOTENCY_HEADER] = checked_idempotency_key(idempotency_key)
        # Always the stream: its heartbeats keep proxies from dropping a long question.
        return await self._stream("/v1/ask/stream", question, on_event, "answer", Answer, headers)

    async def execute(self, query: Query) -> Result:
        return await super().execute(query.replace(user=query.user or self._user))

    async def feedback(
        self, answer_id: str, feedback: Feedback, user: User | None = None
    ) -> KeptFeedback:
        path = _with_query(f"/v1/answers/{path_segment(answer_id)}/feedback", **_whose(user))
        return await self._call(path, feedback, KeptFeedback)

    async def choose(self, answer_id: str, chosen: ChosenReading, user: User | None) -> Answer:
        path = _with_query(
            f"/v1/answers/{path_segment(answer_id)}/choice", **_whose(user, lists=True)
        )
        return await self._call(path, chosen, Answer)

    async def suggestions(self, database: str, user: User | None) -> Page[Suggestion]:
        path = f"/v1/databases/{path_segment(database)}/suggestions"
        return await self._call(
            _with_query(path, **_whose(user, lists=True)), None, Page[Suggestion]
        )

    async def answers(self, query: HistoryQuery, user: User | None) -> Page[Answer]:
        return await self._list("/v1/answers", query, Page[Answer], **_whose(user))

    async def answer(self, answer_id: str, include_trajectories: bool, user: User | None) -> Answer:
        path = f"/v1/answers/{path_segment(answer_id)}"
        path = _with_query(path, include_trajectories=include_trajectories, **_whose(user))
        return await self._call(path, None, Answer)

    async def delete_answer(self, answer_id: str, user: User | None) -> None:
        await self._delete(_with_query(f"/v1/answers/{path_segment(answer_id)}", **_whose(user)))

    async def confirmations(self, query: ConfirmationQuery) -> Page[Confirmation]:
        return await self._list("/v1/confirmations", query, Page[Confirmation])

    async def edit(self, confirmation_id: str, edit: ConfirmationEdit) -> Confirmation:
        path = f"/v1/confirmations/{path_segment(confirmation_id)}"
        async with self._send(path, edit, method="PUT") as reply:
            return Confirmation.model_validate_json(await reply.aread())

    async def remove(self, confirmation_id: str) -> None:
        await self._delete(f"/v1/confirmations/{path_segment(confirmation_id)}")

    async def misses(self, query: MissQuery) -> Page[MissedQuestion]:
        return await self._list("/v1/misses", query, Page[MissedQuestion])

    async def audit(self, query: AuditQuery) -> Page[AuditRecord]:
        return await self._list("/v1/audit", query, Page[AuditRecord])

    async def usage(self, query: UsageQuery) -> Page[DailyUsage]:
        return await self._list("/v1/usage", query, Page[DailyUsage])

    async def _list(self, path: str, query: Data, kind: type[D], **more: object) -> D:
        return await self._call(_with_query(path, **query.model_dump(), **more), None, kind)

    async def _delete(self, path: str) -> None:
        async with self._send(path, method="DELETE") as reply:
            await reply.aread()


def _with_query(path: str, **parameters: object) -> str:
    given = {name: value for name, value in parameters.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def _whose(user: User | None, lists: bool = False) -> dict[str, str | None]:
    """Lists are sent only where a row rule needs them: they can be longer than a URL may be."""
    if user is None:
        return {}
    sent = {
        k: value for k, value in user.attributes.items() if lists or not isinstance(value, list)
    }
    return {"user": user.id, "attributes": json.dumps(sent) if sent else None}
