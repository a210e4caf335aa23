"""The store's queries about conversations. One branches where an earlier turn is followed up."""

from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from marsql_core.contracts.answers import Answer
from marsql_core.contracts.ports import Precedent
from marsql_orchestrator.store.answers import DOCUMENT, unknown_answer
from marsql_orchestrator.store.columns import storable
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.owners import Audience, Owner, same_place, same_tenant
from marsql_orchestrator.store.tables import answers, feedback

MOST_EARLIER = 3
LOOKED_BACK = 200


@dataclass(frozen=True)
class Conversation:
    """As far as the turn that is followed up."""

    turns: list[Precedent] = field(default_factory=list)
    """The last few, as corrected, and oldest first."""
    last: Answer | None = None


class ConversationStore:
    def __init__(self, connector: Connector) -> None:
        self._connector = connector

    def leading_to(
        self, owner: Owner, database: str, audience: Audience, name: str | None, follows: str | None
    ) -> Conversation:
        """To the answer that `follows` names, or else to the latest turn of that name."""
        own = sa.and_(
            answers.c.owner == owner.id,
            answers.c.user_id == owner.user,
            answers.c.database == database,
            same_place(answers, audience),
            same_tenant(answers, audience),
        )
        latest = sa.select(answers.c.serial, answers.c.conversation, DOCUMENT).where(own)
        latest = latest.where(answers.c.conversation == name) if name else latest
        latest = latest.where(answers.c.id == storable(follows)) if follows else latest
        if not (found := self._connector.rows(latest.order_by(answers.c.serial.desc()).limit(1))):
            if follows:
                raise unknown_answer()
            return Conversation()
        [last] = found
        rows = self._connector.rows(
            sa.select(*answers.c["id", "follows", "question", "sql"])
            .add_columns(*feedback.c["confirmed", "correct", "note"])
            .outerjoin(feedback)
            .where(own, answers.c.conversation == last.conversation)
            .where(answers.c.serial <= last.serial)
            .order_by(answers.c.serial.desc())
            .limit(LOOKED_BACK)
        )
        return Conversation(_few(_branch(list(rows))), Answer.model_validate_json(last.document))


def _branch(newest_first: list[Any]) -> list[Precedent]:
    """The first row and those that led to it. Past one that was deleted, the one before counts."""
    known, wanted, turns = {row.id for row in newest_first}, None, []
    for row in newest_first:
        if wanted == row.id or wanted not in known:
            wanted, sql = row.follows, row.confirmed or row.sql or ""
            wrong = row.correct is False and not row.confirmed
            turns.append(
                Precedent(question=row.question, sql=sql, note=row.note or "", wrong=wrong)
            )
    return turns


def _few(newest_first: list[Precedent]) -> list[Precedent]:
    """The last turn always; of the others, those with a query before those without."""
    places = sorted(range(len(newest_first)), key=lambda n: (n > 0 and not newest_first[n].sql, n))
    return [newest_first[place] for place in sorted(places[:MOST_EARLIER], reverse=True)]
