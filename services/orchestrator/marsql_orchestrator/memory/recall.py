"""What the store holds that bears on a question. Like the store, this blocks."""

import threading
from dataclasses import dataclass, field

from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.origins import ANYWHERE, Origin
from marsql_core.contracts.ports import Precedent
from marsql_core.knowledge.similarity import QuestionIndex
from marsql_core.knowledge.wording import identity, is_negated, is_timeless
from marsql_orchestrator.store import Pair, Store

MOST_EARLIER = 3
MOST_EXAMPLES = 3
LOOKED_AT = 64
"""Matches that are fetched, since some will have been withdrawn."""


@dataclass(frozen=True)
class Recalled:
    earlier: list[Precedent] = field(default_factory=list)
    examples: list[Precedent] = field(default_factory=list)
    sql: str | None = None
    """What was confirmed for this very question."""
    objections: list[str] = field(default_factory=list)
    """The notes on wrong answers to similar questions."""


class Memory:
    """Each replica has its own indexes, and catches up with the store before it looks in one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes: dict[tuple[str, Origin], tuple[QuestionIndex, threading.Lock]] = {}
        self._loss = store.loss

    def recall(self, question: Question, owner: str, origin: Origin = ANYWHERE) -> Recalled:
        database, text, evidence = question.database, question.question, question.evidence or ""
        name = question.conversation_id
        turns = (
            self._store.conversation(owner, database, origin, name, MOST_EARLIER) if name else []
        )
        if not question.memory:
            return Recalled(turns)
        same = None if turns else self._store.pair(database, origin, identity(text, evidence))
        sql = same.sql if same and is_timeless(f"{text}\n{evidence}", same.sql) else None
        serials = self._nearest(database, text, origin)
        objections = self._store.objections(database, serials, origin) if serials else {}
        notes = dict.fromkeys(objections[serial] for serial in serials if serial in objections)
        examples = self._examples(database, text, origin, serials)
        return Recalled(turns, examples, sql, list(notes)[:MOST_EXAMPLES])

    def keep(
        self, owner: str, answer: Answer, earlier: list[Precedent], origin: Origin = ANYWHERE
    ) -> None:
        """A follow-up is kept as one, even if its conversation could not be read for it."""
        if not earlier and (name := answer.conversation_id) and name != answer.id:
            earlier = self._store.conversation(owner, answer.database, origin, name, MOST_EARLIER)
        self._store.keep(owner, answer, earlier, origin)

    def similar(self, database: str, question: str, origin: Origin = ANYWHERE) -> list[Precedent]:
        return self._examples(database, question, origin, self._nearest(database, question, origin))

    def _nearest(self, database: str, question: str, origin: Origin) -> list[int]:
        if self._loss is not self._store.loss:  # the new file gives serial numbers out again
            self._indexes, self._loss = {}, self._store.loss
        index, lock = self._indexes.setdefault(
            (database, origin), (QuestionIndex(), threading.Lock())
        )
        with lock:
            index.add(self._store.questions(database, origin, after=index.last))
            return index.similar(question, LOOKED_AT)

    def _examples(
        self, database: str, question: str, origin: Origin, serials: list[int]
    ) -> list[Precedent]:
        """A negated twin is no example: it reads alike, and its query means the opposite."""
        pairs = self._store.pairs(serials, origin) if serials else []
        # A server that was restored from a backup gives serial numbers out again, unnoticed.
        pairs = [pair for pair in pairs if pair.database == database]
        alike = [pair for pair in pairs if is_negated(pair.question) == is_negated(question)]
        alike.sort(key=lambda pair: serials.index(pair.serial))
        return list(map(_example, alike[:MOST_EXAMPLES]))


def _example(pair: Pair) -> Precedent:
    note = " ".join(filter(None, [pair.evidence, pair.note]))
    return Precedent(question=pair.question, sql=pair.sql, note=note)
