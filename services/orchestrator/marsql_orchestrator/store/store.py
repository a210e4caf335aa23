"""The store's queries."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from pydantic import TypeAdapter

from marsql_core.contracts.answers import Answer, Feedback, KeptFeedback
from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import UnknownAnswer
from marsql_core.contracts.origins import ANYWHERE, Origin
from marsql_core.contracts.ports import Precedent
from marsql_core.knowledge.wording import identity
from marsql_core.settings.sections import StoreSettings
from marsql_core.sql.text import normalise
from marsql_orchestrator.store import redaction
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.file import Loss
from marsql_orchestrator.store.jobs import JobStore
from marsql_orchestrator.store.tables import answers, feedback, rejections

BATCH = 200

_PRECEDENTS = TypeAdapter(list[Precedent])
_later = feedback.alias("later")


@dataclass(frozen=True)
class Owner:
    """Whose history is meant."""

    id: str = "default"
    databases: Collection[str] | None = None
    """Those that it may still see; None for all."""

    @property
    def sees(self) -> sa.ColumnElement[bool]:
        own = answers.c.owner == self.id
        return own if self.databases is None else own & answers.c.database.in_(self.databases)


@dataclass(frozen=True)
class Pair:
    """A question with the query that was confirmed for it."""

    serial: int
    database: str
    location: str | None
    question: str
    evidence: str
    today: date
    sql: str
    note: str | None
    earlier: list[Precedent]


class Store:
    def __init__(self, settings: StoreSettings, home: Path) -> None:
        self._settings = settings
        self._connector = Connector(settings, home)
        self._transaction = self._connector.transaction
        self.jobs = JobStore(self._connector)

    @property
    def loss(self) -> Loss | None:
        """The last time that the store's file was found deleted or replaced."""
        return self._connector.loss

    def check(self) -> None:
        self._rows(sa.select(1))

    def close(self) -> None:
        self._connector.close()

    def keep(
        self, owner: str, answer: Answer, earlier: list[Precedent], origin: Origin = ANYWHERE
    ) -> None:
        whole = redaction.whole(answer).model_dump_json() if self._settings.keep_rows else None
        row = {
            **answer.model_dump(include={"id", "database", "created_at"}),
            **origin.model_dump(),
            "owner": owner,
            "conversation": answer.conversation_id or answer.id,
            "question": _storable(answer.question),
            "evidence": _storable(answer.evidence) or "",
            "today": answer.now or answer.created_at.astimezone().date(),
            "sql": _storable(answer.sql),
            "earlier": _PRECEDENTS.dump_json(earlier).decode() if earlier else None,
            "bare": redaction.bare(answer).model_dump_json(),
            "whole": whole,
        }
        with self._transaction() as connection:
            connection.execute(answers.insert(), row)

    def answer(self, owner: Owner, answer_id: str) -> Answer:
        document = sa.func.coalesce(answers.c.whole, answers.c.bare)
        for row in self._rows(_with_feedback(document).where(_one(owner, answer_id))):
            return _answer(row)
        raise _unknown()

    def is_from(self, answer_id: str, origin: Origin) -> bool:
        found = sa.select(1).where(answers.c.id == answer_id, _serves(answers, origin))
        return bool(self._rows(found))

    def answers(
        self,
        owner: Owner,
        most: int,
        before: int | None,
        origin: Origin = ANYWHERE,
        **equal: str | None,
    ) -> Page[Answer]:
        """The newest first, bare and without trajectories."""
        query = _with_feedback(answers.c.bare).where(owner.sees, _serves(answers, origin))
        query = query.where(*(answers.c[k] == _storable(v) for k, v in equal.items() if v))
        if before is not None:
            query = query.where(answers.c.serial < before)
        rows = self._rows(query.order_by(answers.c.serial.desc()).limit(most + 1))
        items = [_answer(row).replace(trajectories=None) for row in rows[:most]]
        return Page(items=items, next_cursor=str(rows[most - 1].serial) if rows[most:] else None)

    def delete(self, owner: Owner, answer_id: str) -> None:
        with self._transaction(alone=True) as connection:
            if not connection.execute(answers.delete().where(_one(owner, answer_id))).rowcount:
                raise _unknown()

    def judge(self, owner: Owner, answer_id: str, given: Feedback | None) -> None:
        """Replace an answer's feedback, or with None withdraw it."""
        asked = sa.select(*answers.c["database", "question", "evidence", "sql", "earlier"])
        asked = asked.add_columns(*answers.c["id", "location", "named"])
        asked = asked.where(_one(owner, answer_id)).with_for_update()
        with self._transaction(alone=True) as connection:
            if not (row := connection.execute(asked).first()):
                raise _unknown()
            connection.execute(feedback.delete().where(feedback.c.answer == answer_id))
            connection.execute(rejections.delete().where(rejections.c.answer == answer_id))
            if given:
                same = None if row.earlier else identity(row.question, row.evidence)
                verdict = {
                    "answer": answer_id,
                    "database": row.database,
                    "location": row.location,
                    "named": row.named,
                    "identity": same,
                    "correct": given.correct,
                    "confirmed": _storable(given.sql) or (row.sql if given.correct else None),
                    "rejected": None if given.correct else row.sql,
                    "note": _storable(given.note),
                    "created_at": datetime.now(UTC),
                }
                if same and row.sql and not given.correct:
                    _reject(connection, row, same)
                connection.execute(feedback.insert(), verdict)

    def conversation(
        self, owner: str, database: str, origin: Origin, name: str, most: int
    ) -> list[Precedent]:
        """Its last turns, as corrected, and oldest first.

        Those with no query fill what room is left, since what comes after them is a follow-up too.
        """
        sql = sa.func.coalesce(feedback.c.confirmed, answers.c.sql)
        query = (
            sa.select(answers.c.serial, answers.c.question, sql.label("sql"), feedback.c.note)
            .outerjoin(feedback)
            .where(Owner(owner, [database]).sees, answers.c.conversation == name)
            .where(_serves(answers, origin))
            .order_by(sql.is_(None), answers.c.serial.desc())
            .limit(most)
        )
        return [
            Precedent(question=row.question, sql=row.sql or "", note=row.note or "")
            for row in sorted(self._rows(query))
        ]

    def questions(self, database: str, origin: Origin, after: int) -> Sequence[Any]:
        """The serial number and question of each that was confirmed, or objected to, since."""
        return self._rows(
            sa.select(feedback.c.serial, answers.c.question)
            .join(answers)
            .where(feedback.c.database == database, feedback.c.serial > after)
            .where(feedback.c.confirmed.is_not(None) | feedback.c.note.is_not(None))
            .where(feedback.c.identity.is_not(None))
            .where(_serves(feedback, origin))
            .order_by(feedback.c.serial)
        )

    def objections(self, database: str, serials: Collection[int], origin: Origin) -> dict[int, str]:
        """Among these, the notes on wrong answers whose question was not since answered right."""
        query = sa.select(feedback.c.serial, feedback.c.note).where(
            feedback.c.serial.in_(serials),
            feedback.c.database == database,
            feedback.c.confirmed.is_(None),
            _serves(feedback, origin),
            ~_replaced(origin),
        )
        return {serial: note for serial, note in self._rows(query) if note}

    def pair(self, database: str, origin: Origin, identity: str) -> Pair | None:
        found = self._pairs(feedback.c.identity == identity, origin)
        return next((pair for pair in found if pair.database == database), None)

    def pairs(
        self, serials: Collection[int] | None = None, origin: Origin | None = None
    ) -> list[Pair]:
        """Of these or of all, those that stand: at `origin`, or where each was confirmed."""
        return self._pairs(sa.true() if serials is None else feedback.c.serial.in_(serials), origin)

    def expire(self) -> None:
        """An old answer that has feedback loses only its rows, since it is what was learned."""
        if days := self._settings.retention_days:
            old = answers.c.created_at < datetime.now(UTC) - timedelta(days=days)
            judged = sa.exists().where(feedback.c.answer == answers.c.id)
            self._in_batches(answers.delete(), old & ~judged)
            self._in_batches(
                answers.update().values(whole=None), old & answers.c.whole.is_not(None)
            )

    def _in_batches(self, change: sa.Delete | sa.Update, where: sa.ColumnElement[bool]) -> None:
        """So that a backlog does not lock other writers out."""
        some = sa.select(answers.c.serial).where(where).limit(BATCH)
        while serials := [row.serial for row in self._rows(some)]:
            started = time.monotonic()
            with self._transaction(alone=True) as connection:
                connection.execute(change.where(where, answers.c.serial.in_(serials)))
            time.sleep(time.monotonic() - started)  # SQLite's writers poll; they do not queue

    def _pairs(self, condition: sa.ColumnElement[bool], origin: Origin | None) -> list[Pair]:
        columns = (
            *answers.c["database", "location", "question", "evidence", "today"],
            feedback.c.confirmed.label("sql"),
            feedback.c.note,
        )
        query = sa.select(feedback.c.serial, *columns, answers.c.earlier).select_from(
            feedback.join(answers)
        )
        query = query.where(condition, _stands(origin or feedback)).order_by(feedback.c.serial)
        return [
            Pair(**row._asdict() | {"earlier": _PRECEDENTS.validate_json(row.earlier or "[]")})
            for row in self._rows(query)
        ]

    def _rows(self, query: sa.Executable) -> Sequence[Any]:
        with self._transaction() as connection:
            return connection.execute(query).all()


def _serves(rows: sa.FromClause, reader: Origin | sa.Table) -> sa.ColumnElement[bool]:
    """Whether rows under a database's name are about the database at an Origin, or at a row's."""
    location, named = (
        (sa.literal(reader.location, sa.Text), sa.literal(reader.named))
        if isinstance(reader, Origin)
        else (reader.c.location, reader.c.named)
    )
    return sa.or_(
        rows.c.location.is_(None),
        location.is_(None),
        rows.c.location == location,
        rows.c.named & named,
    )


def _replaced(reader: Origin | sa.Table) -> sa.ColumnElement[bool]:
    return sa.exists().where(
        _later.c.identity == feedback.c.identity,
        _later.c.database == feedback.c.database,
        _later.c.serial > feedback.c.serial,
        _later.c.confirmed.is_not(None),
        _serves(_later, reader),
    )


def _stands(reader: Origin | sa.Table) -> sa.ColumnElement[bool]:
    """A confirmed query stands until later feedback on its question replaces or rejects it."""
    rejected = sa.exists().where(
        rejections.c.confirmation == feedback.c.serial, _serves(rejections, reader)
    )
    confirmed = feedback.c.confirmed.is_not(None) & _serves(feedback, reader)
    return confirmed & ~_replaced(reader) & ~rejected


def _reject(connection: sa.Connection, answer: Any, same: str) -> None:
    """Every confirmation of the answer's query, in any spelling. One that was replaced counts too,
    since it stands again if what replaced it is deleted.
    """
    confirmations = sa.select(feedback.c.serial, feedback.c.confirmed).where(
        feedback.c.identity == same,
        feedback.c.database == answer.database,
        feedback.c.confirmed.is_not(None),
    )
    wrong = normalise(answer.sql)
    by = {"answer": answer.id, "location": answer.location, "named": answer.named}
    for serial, sql in connection.execute(confirmations).all():
        if normalise(sql) == wrong:
            connection.execute(rejections.insert(), by | {"confirmation": serial})


def _storable(text: str | None) -> str | None:
    """PostgreSQL's text holds no NUL."""
    return text and text.replace("\0", "\ufffd")


def _one(owner: Owner, answer_id: str) -> sa.ColumnElement[bool]:
    return owner.sees & (answers.c.id == _storable(answer_id))


def _unknown() -> UnknownAnswer:
    return UnknownAnswer("This key has no such answer. It may have expired or been deleted.")


def _with_feedback(document: sa.ColumnElement[str]) -> Any:
    verdict = feedback.c["correct", "confirmed", "note", "created_at"]
    return sa.select(answers.c.serial, document.label("document"), *verdict).outerjoin(feedback)


def _answer(row: Any) -> Answer:
    answer = Answer.model_validate_json(row.document)
    if row.correct is None:
        return answer
    when = row.created_at.replace(tzinfo=row.created_at.tzinfo or UTC).astimezone(UTC)
    kept = KeptFeedback(correct=row.correct, sql=row.confirmed, note=row.note, created_at=when)
    return answer.replace(feedback=kept)
