"""The store's queries for a curator, who sees every key's confirmations and misses."""

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from marsql_core.contracts.answers import Author
from marsql_core.contracts.curation import (
    Confirmation,
    ConfirmationEdit,
    ConfirmationQuery,
    MissedQuestion,
    MissQuery,
)
from marsql_core.contracts.data import Page
from marsql_core.contracts.errors import Forbidden, InputError, UnknownConfirmation
from marsql_core.contracts.origins import Origin
from marsql_core.knowledge.wording import identity
from marsql_core.sql.text import normalise
from marsql_orchestrator.store.columns import holding, matching, newest_first, storable
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.feedback import (
    EVIDENCE,
    PLACE,
    QUESTION,
    FeedbackStore,
    asker,
    curator_in,
    is_replaced,
    is_withdrawn,
)
from marsql_orchestrator.store.owners import Audience, Owner, decoded, same_place
from marsql_orchestrator.store.tables import answers, feedback, rejections

RECENT_MISSES = 10_000

_STATUS = sa.case(
    (feedback.c.identity.is_(None), "follow_up"),
    (is_withdrawn(feedback), "withdrawn"),
    (is_replaced(feedback), "replaced"),
    else_="in_use",
)
_CONFIRMATIONS = (
    sa.select(
        *feedback.c["serial", "database", "tenant", "shared", "note", "created_at"],
        *feedback.c["confirmed_by", "edited_by"],
        *answers.c["id", "owner", "user_id"],
        QUESTION,
        EVIDENCE,
        feedback.c.confirmed.label("sql"),
        _STATUS.label("status"),
    )
    .select_from(feedback.join(answers))
    .where(feedback.c.confirmed.is_not(None))
)
_SEARCHED = (QUESTION, EVIDENCE, *feedback.c["confirmed", "note"], *answers.c["owner", "user_id"])


class CurationStore:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector

    def confirmations(self, curator: Owner, wanted: ConfirmationQuery) -> Page[Confirmation]:
        query = _CONFIRMATIONS.where(curator.reaches(answers))
        query = query.where(*matching(feedback, database=wanted.database))
        query = query.where(*holding(wanted.q, *_SEARCHED))
        return newest_first(self._connector, query, wanted, _confirmation)

    def database_of(self, curator: Owner, answer_id: str) -> str:
        for row in self._connector.rows(
            sa.select(answers.c.database).where(_one(curator, answer_id))
        ):
            return str(row.database)
        raise _unknown()

    def edit(self, curator: Owner, answer_id: str, edit: ConfirmationEdit) -> Confirmation:
        """It is stored anew, as the last word on its question, so that replicas index it."""
        with self._connector.transaction(alone=True) as connection:
            asked, old = _locked(connection, curator, answer_id)
            if curator.attributes and (edit.shared or old.get("shared")):
                raise _not_for_one_tenant(curator)
            new = _edited(asked, old, edit, Author(key=curator.id, at=datetime.now(UTC)))
            is_same_query = normalise(new["confirmed"]) == normalise(old.get("confirmed") or "")
            of_others = rejections.select().where(
                rejections.c.confirmation == old.get("serial"), rejections.c.tenant != asked.tenant
            )
            still_rejected = connection.execute(of_others).mappings().all() if is_same_query else []
            connection.execute(feedback.delete().where(feedback.c.answer == answer_id))
            if old.get("shared") and not is_same_query:
                _withdraw_copies(connection, old)
            serial = connection.scalar(feedback.insert().values(new).returning(feedback.c.serial))
            for rejection in still_rejected:
                connection.execute(rejections.insert(), {**rejection, "confirmation": serial})
            return _read(connection, answer_id)

    def remove(self, curator: Owner, answer_id: str) -> Confirmation:
        with self._connector.transaction(alone=True) as connection:
            _, old = _locked(connection, curator, answer_id)
            if not old.get("confirmed"):
                raise _unknown()
            if curator.attributes and old["shared"]:
                raise _not_for_one_tenant(curator)
            removed = _read(connection, answer_id)
            connection.execute(feedback.delete().where(feedback.c.answer == answer_id))
            if removed.status == "in_use" or removed.shared:
                _withdraw_copies(connection, old)
            return removed

    def misses(self, curator: Owner, wanted: MissQuery) -> Page[MissedQuestion]:
        """The most frequent first, and then the most recent."""
        named = ("id", "database", "question", "evidence", "sql", "owner", "user_id", "created_at")
        query = (
            sa.select(*answers.c[*named, *PLACE], feedback.c.note)
            .outerjoin(feedback)
            .where(curator.reaches(answers), *matching(answers, database=wanted.database))
            .where(answers.c.sql.is_(None) | feedback.c.correct.is_(False))
            .order_by(answers.c.serial.desc())
            .limit(RECENT_MISSES)
        )
        alike: defaultdict[tuple[str, str], list[Any]] = defaultdict(list)
        for row in self._connector.rows(query):
            alike[row.database, identity(row.question, row.evidence)].append(row)
        frequent = sorted(alike.items(), key=lambda item: -len(item[1]))[: wanted.limit]
        return Page(items=[self._miss(same, rows) for (_, same), rows in frequent])

    def _miss(self, same: str, rows: list[Any]) -> MissedQuestion:
        last = rows[0]
        audience = Audience(location=last.location, named=bool(last.named), tenant=last.tenant)
        unanswered = sum(row.sql is None for row in rows)
        return MissedQuestion(
            **last._asdict() | {"tenant": decoded(last.tenant)},
            asked_by=asker(last),
            wrong=len(rows) - unanswered,
            unanswered=unanswered,
            confirmed=FeedbackStore(self._connector).pair(last.database, audience, same)
            is not None,
        )


def _one(curator: Owner, answer_id: str) -> sa.ColumnElement[bool]:
    return curator.reaches(answers) & (answers.c.id == storable(answer_id))


def _locked(
    connection: sa.Connection, curator: Owner, answer_id: str
) -> tuple[Any, dict[str, Any]]:
    """An answer, and the columns of its feedback if it has any."""
    asked = sa.select(
        *answers.c["id", "database", "question", "evidence", "sql", "earlier", *PLACE]
    )
    if not (row := connection.execute(asked.where(_one(curator, answer_id))).first()):
        raise _unknown()
    old = connection.execute(feedback.select().where(feedback.c.answer == answer_id)).first()
    return row, old._asdict() if old else {}


def _edited(asked: Any, old: dict[str, Any], edit: ConfirmationEdit, by: Author) -> dict[str, Any]:
    given = edit.model_dump(exclude_none=True)
    new = {name: old.get(name) for name in ("question", "evidence", "note")}
    new |= {name: storable(given[name]) for name in new.keys() & given.keys()}
    if not (sql := storable(edit.sql) or old.get("confirmed")):
        raise InputError("Nothing is confirmed on that answer. Give the right query as `sql`.")
    shared = given.get("shared", old.get("shared", False))
    stands_alone = new["question"] or not asked.earlier
    if shared and not stands_alone:
        raise InputError(
            "That is a follow-up. To share it, give it a `question` that stands alone."
        )
    evidence = asked.evidence if new["evidence"] is None else new["evidence"]
    correct = normalise(sql) == normalise(asked.sql or "")
    return new | {
        **{name: getattr(asked, name) for name in ("database", *PLACE)},
        "answer": asked.id,
        "identity": identity(new["question"] or asked.question, evidence) if stands_alone else None,
        "correct": correct,
        "confirmed": sql,
        "rejected": None if correct else asked.sql,
        "shared": shared,
        "created_at": old.get("created_at") or by.at,
        "confirmed_by": old["confirmed_by"] if old.get("confirmed") else by.model_dump_json(),
        "edited_by": by.model_dump_json(),
    }


def _withdraw_copies(connection: sa.Connection, old: dict[str, Any]) -> None:
    """Others may have confirmed the same query, often because they were served it. Theirs would
    take its place: within its tenant, and in every tenant if it was shared.
    """
    others = feedback.select().where(
        feedback.c.database == old["database"],
        feedback.c.identity == old["identity"],
        feedback.c.confirmed.is_not(None),
        same_place(feedback, Origin(location=old["location"], named=bool(old["named"]))),
        sa.true() if old["shared"] else feedback.c.tenant == old["tenant"],
    )
    for other in connection.execute(others).all():
        if normalise(other.confirmed) == normalise(old["confirmed"]):
            whose = {name: getattr(other, name) for name in PLACE}
            connection.execute(rejections.insert(), whose | {"confirmation": other.serial})


def _read(connection: sa.Connection, answer_id: str) -> Confirmation:
    return _confirmation(connection.execute(_CONFIRMATIONS.where(answers.c.id == answer_id)).one())


def _confirmation(row: Any) -> Confirmation:
    authors = {
        "confirmed_by": curator_in(row.confirmed_by) or asker(row),
        "edited_by": curator_in(row.edited_by),
    }
    return Confirmation(**row._asdict() | authors | {"tenant": decoded(row.tenant)})


def _unknown() -> UnknownConfirmation:
    return UnknownConfirmation("There is no such confirmation. It may have been removed.")


def _not_for_one_tenant(curator: Owner) -> Forbidden:
    return Forbidden(
        f"The key {curator.id!r} has attributes, so it may not change what all tenants are served."
    )
