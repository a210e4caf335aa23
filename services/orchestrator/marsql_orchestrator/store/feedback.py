"""The store's queries about feedback, and about which confirmed queries stand for whom."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from marsql_core.contracts.answers import Author, Feedback
from marsql_core.contracts.ports import Precedent
from marsql_core.knowledge.wording import identity
from marsql_core.sql.text import normalise
from marsql_orchestrator.store.answers import PRECEDENTS, owned, unknown_answer
from marsql_orchestrator.store.columns import in_utc, storable
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.owners import Audience, Owner, same_place, same_tenant
from marsql_orchestrator.store.tables import answers, feedback, rejections

QUESTION = sa.func.coalesce(feedback.c.question, answers.c.question).label("question")
EVIDENCE = sa.func.coalesce(feedback.c.evidence, answers.c.evidence).label("evidence")
PLACE = ("location", "named", "tenant")

Reader = Audience | sa.Table
"""The table of feedback stands for the audience of each of its own rows."""

_later = feedback.alias("later")


@dataclass(frozen=True)
class Pair:
    """A question with the query that was confirmed for it."""

    serial: int
    database: str
    location: str | None
    tenant: str
    shared: bool
    question: str
    evidence: str
    today: date
    sql: str
    note: str | None
    earlier: list[Precedent]
    author: Author
    """The curator, if one changed it. So a shared pair names no user of another tenant."""


class FeedbackStore:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector

    def judge(self, owner: Owner, answer_id: str, given: Feedback | None) -> None:
        """Replace an answer's feedback, or with None withdraw it."""
        asked = sa.select(*answers.c["database", "question", "evidence", "sql", "earlier", *PLACE])
        asked = asked.where(owned(owner, answer_id)).with_for_update()
        with self._connector.transaction(alone=True) as connection:
            if not (row := connection.execute(asked).first()):
                raise unknown_answer()
            connection.execute(feedback.delete().where(feedback.c.answer == answer_id))
            connection.execute(rejections.delete().where(rejections.c.answer == answer_id))
            if given:
                same = None if row.earlier else identity(row.question, row.evidence)
                verdict = {
                    **{name: getattr(row, name) for name in ("database", *PLACE)},
                    "answer": answer_id,
                    "identity": same,
                    "correct": given.correct,
                    "confirmed": storable(given.sql) or (row.sql if given.correct else None),
                    "rejected": None if given.correct else row.sql,
                    "note": storable(given.note),
                    "created_at": datetime.now(UTC),
                }
                if same and row.sql and not given.correct:
                    _reject(connection, row, same, answer_id)
                connection.execute(feedback.insert(), verdict)

    def questions(self, database: str, audience: Audience, after: int) -> Sequence[Any]:
        """The serial number and question of each that was confirmed, or objected to, since."""
        return self._connector.rows(
            sa.select(feedback.c.serial, QUESTION)
            .select_from(feedback.join(answers))
            .where(feedback.c.database == database, feedback.c.serial > after)
            .where(feedback.c.confirmed.is_not(None) | feedback.c.note.is_not(None))
            .where(feedback.c.identity.is_not(None), _serves(feedback, audience))
            .order_by(feedback.c.serial)
        )

    def objections(
        self, database: str, serials: Collection[int], audience: Audience
    ) -> dict[int, str]:
        """Among these, the notes on wrong answers whose question was not since answered right."""
        query = sa.select(feedback.c.serial, feedback.c.note).where(
            feedback.c.serial.in_(serials),
            feedback.c.database == database,
            feedback.c.confirmed.is_(None),
            _serves(feedback, audience),
            ~_answered_later(audience),
        )
        return {serial: note for serial, note in self._connector.rows(query) if note}

    def pair(self, database: str, audience: Audience, identity: str) -> Pair | None:
        """A tenant's own comes before one that is shared with it."""
        same = (feedback.c.identity == identity) & (feedback.c.database == database)
        pairs = self._pairs(same, audience)
        return min(pairs, key=lambda pair: pair.tenant != audience.tenant, default=None)

    def pairs(
        self, serials: Collection[int] | None = None, audience: Audience | None = None
    ) -> list[Pair]:
        """Of these or of all, those that stand: for `audience`, or for those who confirmed each."""
        chosen = sa.true() if serials is None else feedback.c.serial.in_(serials)
        return self._pairs(chosen, audience or feedback)

    def latest(self, database: str, audience: Audience, most: int) -> list[Pair]:
        """Those that stand, of the last few that were confirmed and are no follow-ups."""
        serials = sa.select(feedback.c.serial).where(
            feedback.c.database == database,
            feedback.c.identity.is_not(None),
            feedback.c.confirmed.is_not(None),
            _serves(feedback, audience),
        )
        found = self._connector.rows(serials.order_by(feedback.c.serial.desc()).limit(most))
        return self.pairs([row.serial for row in found], audience)[::-1]

    def _pairs(self, condition: sa.ColumnElement[bool], reader: Reader) -> list[Pair]:
        query = (
            sa.select(
                *feedback.c["serial", "database", "location", "tenant", "shared", "note"],
                QUESTION,
                EVIDENCE,
                answers.c.today,
                feedback.c.confirmed.label("sql"),
                sa.case((feedback.c.identity.is_(None), answers.c.earlier)).label("earlier"),
                *feedback.c["created_at", "edited_by"],
                *answers.c["owner", "user_id"],
            )
            .select_from(feedback.join(answers))
            .where(condition, feedback.c.confirmed.is_not(None), _serves(feedback, reader))
            .where(~is_replaced(reader), ~is_withdrawn(reader))
            .order_by(feedback.c.serial)
        )
        return list(map(_pair, self._connector.rows(query)))


def is_replaced(reader: Reader) -> sa.ColumnElement[bool]:
    """By a later one. A tenant's own and those shared with it do not replace each other."""
    return _answered_later(reader).where(
        same_tenant(_later, reader) == same_tenant(feedback, reader)
    )


def is_withdrawn(reader: Reader) -> sa.ColumnElement[bool]:
    """A tenant that calls a shared query wrong withdraws it for itself alone."""
    return sa.exists().where(
        rejections.c.confirmation == feedback.c.serial,
        same_place(rejections, reader),
        same_tenant(rejections, reader),
    )


def _reject(connection: sa.Connection, asked: Any, same: str, answer_id: str) -> None:
    """Every confirmation of its query, in any spelling. One that was replaced counts too, since
    it stands again if what replaced it is deleted.
    """
    confirmations = sa.select(feedback.c.serial, feedback.c.confirmed).where(
        feedback.c.identity == same,
        feedback.c.database == asked.database,
        feedback.c.confirmed.is_not(None),
        (feedback.c.tenant == asked.tenant) | feedback.c.shared,
    )
    by = {name: getattr(asked, name) for name in PLACE} | {"answer": answer_id}
    for serial, confirmed in connection.execute(confirmations).all():
        if normalise(confirmed) == normalise(asked.sql):
            connection.execute(rejections.insert(), by | {"confirmation": serial})


def asker(row: Any) -> Author:
    return Author(key=row.owner, user=row.user_id or None, at=in_utc(row.created_at))


def curator_in(column: str | None) -> Author | None:
    return Author.model_validate_json(column) if column else None


def _serves(rows: sa.FromClause, reader: Reader) -> sa.ColumnElement[bool]:
    return same_place(rows, reader) & (same_tenant(rows, reader) | rows.c.shared)


def _answered_later(reader: Reader) -> sa.Exists:
    return sa.exists().where(
        _later.c.identity == feedback.c.identity,
        _later.c.database == feedback.c.database,
        _later.c.serial > feedback.c.serial,
        _later.c.confirmed.is_not(None),
        _serves(_later, reader),
    )


def _pair(row: Any) -> Pair:
    fields = {k: v for k, v in row._asdict().items() if k in Pair.__dataclass_fields__}
    fields["earlier"] = PRECEDENTS.validate_json(row.earlier or "[]")
    return Pair(**fields, author=curator_in(row.edited_by) or asker(row))
