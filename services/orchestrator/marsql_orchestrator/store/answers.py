"""The store's queries about past answers."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from marsql_core.contracts.answers import Answer, KeptFeedback
from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import UnknownAnswer
from marsql_core.contracts.origins import ANYWHERE, Origin
from marsql_core.contracts.ports import HistoryQuery, Precedent
from marsql_core.contracts.users import User
from marsql_core.knowledge.wording import is_timeless
from marsql_core.settings.sections import StoreSettings
from marsql_orchestrator.store import redaction
from marsql_orchestrator.store.columns import holding, in_utc, matching, newest_first, storable
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.owners import (
    NO_TENANT,
    Audience,
    Owner,
    decoded,
    same_place,
)
from marsql_orchestrator.store.tables import answers, feedback

PRECEDENTS = TypeAdapter(list[Precedent])
DOCUMENT = sa.func.coalesce(answers.c.whole, answers.c.bare).label("document")


class AnswerStore:
    def __init__(self, connector: Connector, settings: StoreSettings) -> None:
        self._connector = connector
        self._settings = settings

    def keep(
        self, owner: Owner, answer: Answer, earlier: list[Precedent], audience: Audience = NO_TENANT
    ) -> None:
        earlier = [turn.replace(rows="", asked_back="") for turn in earlier]  # which hold data
        row = {
            **answer.model_dump(include={"id", "database", "created_at", "follows"}),
            **self._documents(answer),
            **audience.model_dump(),
            **owner.columns,
            "typed_attributes": json.dumps(dict(owner.values)),
            "conversation": answer.conversation_id or answer.id,
            "question": storable(answer.question),
            "evidence": storable(answer.evidence) or "",
            "today": answer.now or answer.created_at.astimezone().date(),
            "earlier": PRECEDENTS.dump_json(earlier).decode() if earlier else None,
        }
        with self._connector.transaction() as connection:
            connection.execute(answers.insert(), row)

    def one(self, owner: Owner, answer_id: str) -> Answer:
        for row in self._connector.rows(_with_feedback(DOCUMENT).where(owned(owner, answer_id))):
            return _answer(row)
        raise unknown_answer()

    def shared(self, reader: Owner, answer_id: str, origin: Origin = ANYWHERE) -> Answer:
        """Bare, and whoever owns it, if it is on a database that the reader may use."""
        query = _with_feedback(answers.c.bare).where(
            answers.c.id == storable(answer_id),
            answers.c.open_to_readers,
            same_place(answers, origin),
        )
        for row in self._connector.rows(query):
            if reader.databases is None or row.database in reader.databases:
                return _answer(row)
        raise unknown_answer()

    def share(self, owner: Owner, answer_id: str, shared: bool) -> None:
        self._update(owner, answer_id, {"open_to_readers": shared})

    def replace(self, owner: Owner, answer: Answer) -> None:
        self._update(owner, answer.id, self._documents(answer))

    def asker(self, answer_id: str, origin: Origin = ANYWHERE) -> User | None:
        """With the attributes that they had then. None unless the answer is from that database."""
        query = sa.select(answers.c.user_id, answers.c.typed_attributes)
        query = query.where(answers.c.id == answer_id, same_place(answers, origin))
        for row in self._connector.rows(query):
            return User(id=row.user_id, attributes=decoded(row.typed_attributes))
        return None

    def page(self, owner: Owner, wanted: HistoryQuery, origin: Origin = ANYWHERE) -> Page[Answer]:
        """The newest first, bare and without trajectories."""
        query = _with_feedback(answers.c.bare).where(
            owner.owns(answers),
            same_place(answers, origin),
            *matching(answers, database=wanted.database, conversation=wanted.conversation_id),
            *holding(wanted.q or "", answers.c.question, answers.c.sql, feedback.c.confirmed),
        )
        return newest_first(
            self._connector, query, wanted, lambda row: _answer(row).replace(trajectories=None)
        )

    def delete(self, owner: Owner, answer_id: str) -> None:
        with self._connector.transaction(alone=True) as connection:
            if not connection.execute(answers.delete().where(owned(owner, answer_id))).rowcount:
                raise unknown_answer()

    def expire(self) -> None:
        """An old answer that has feedback loses only its rows, since it is what was learned."""
        if days := self._settings.retention_days:
            old = answers.c.created_at < datetime.now(UTC) - timedelta(days=days)
            judged = sa.exists().where(feedback.c.answer == answers.c.id)
            self._connector.in_batches(answers.delete(), old & ~judged)
            self._connector.in_batches(
                answers.update().values(whole=None), old & answers.c.whole.is_not(None)
            )

    def _documents(self, answer: Answer) -> dict[str, str | None]:
        answer = answer.replace(feedback=None)  # which has a table of its own
        whole = redaction.whole(answer).model_dump_json() if self._settings.keep_rows else None
        bare = redaction.bare(answer).model_dump_json()
        return {"sql": storable(answer.sql), "bare": bare, "whole": whole}

    def _update(self, owner: Owner, answer_id: str, values: dict[str, Any]) -> None:
        change = answers.update().where(owned(owner, answer_id)).values(values)
        with self._connector.transaction() as connection:
            if not connection.execute(change).rowcount:
                raise unknown_answer()


def owned(owner: Owner, answer_id: str) -> sa.ColumnElement[bool]:
    return owner.owns(answers) & (answers.c.id == storable(answer_id))


def unknown_answer() -> UnknownAnswer:
    return UnknownAnswer(
        "This key has no such answer. It may have expired or been deleted, or belong to a `user`."
    )


def _with_feedback(document: sa.ColumnElement[str]) -> Any:
    return sa.select(
        document.label("document"),
        *answers.c["serial", "database", "open_to_readers"],
        *feedback.c[
            "correct", "confirmed", "note", "created_at", "identity", "question", "evidence"
        ],
    ).select_from(answers.outerjoin(feedback))


def _answer(row: Any) -> Answer:
    answer = Answer.model_validate_json(row.document).replace(shared=row.open_to_readers)
    if row.correct is None:
        return answer
    when = in_utc(row.created_at)
    kept = KeptFeedback(correct=row.correct, sql=row.confirmed, note=row.note, created_at=when)
    if row.confirmed:
        asked = f"{row.question or answer.question}\n{row.evidence or answer.evidence or ''}"
        alone = "answer" if is_timeless(asked, row.confirmed) else "example"
        kept = kept.replace(use=alone if row.identity else "conversation")
    return answer.replace(feedback=kept)
