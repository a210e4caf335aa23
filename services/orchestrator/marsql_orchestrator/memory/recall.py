"""What the store holds that bears on a question. Like the store, this blocks."""

import threading
from dataclasses import dataclass, field
from functools import cache, lru_cache

from marsql_core.contracts.answers import Answer, Question
from marsql_core.contracts.ports import Precedent
from marsql_core.knowledge.similarity import QuestionIndex
from marsql_core.knowledge.wording import identity, is_negated, is_timeless
from marsql_orchestrator.store import Audience, Owner, Pair, Store
from marsql_orchestrator.store.conversations import Conversation
from marsql_orchestrator.store.owners import NO_TENANT

MOST_EXAMPLES = 3
LOOKED_AT = 64
"""Matches that are fetched, since some will have been withdrawn."""
TENANT_INDEXES = 128
"""How many tenants' indexes stay in memory. Each holds the shared questions too."""


@dataclass(frozen=True)
class Recalled:
    earlier: list[Precedent] = field(default_factory=list)
    examples: list[Precedent] = field(default_factory=list)
    same: Pair | None = None
    """What was confirmed for this very question."""
    objections: list[str] = field(default_factory=list)
    """The notes on wrong answers to similar questions."""
    followed: Answer | None = None
    """The last of the `earlier` turns, as it was kept."""


class Memory:
    """Each replica has its own indexes, and catches up with the store before it looks in one."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._indexes = cache(_new_index)
        self._tenant_indexes = lru_cache(TENANT_INDEXES)(_new_index)
        self._loss = store.loss

    def recall(self, question: Question, owner: Owner, audience: Audience = NO_TENANT) -> Recalled:
        database, text, evidence = question.database, question.question, question.evidence or ""
        so_far = self._conversation(question, owner, audience)
        turns = so_far.turns
        if not question.memory:
            return Recalled(turns, followed=so_far.last)
        feedback = self._store.feedback
        same = None if turns else feedback.pair(database, audience, identity(text, evidence))
        if same and not is_timeless(f"{text}\n{evidence}", same.sql):
            same = None
        serials = self._nearest(database, text, audience)
        objections = feedback.objections(database, serials, audience) if serials else {}
        notes = dict.fromkeys(objections[serial] for serial in serials if serial in objections)
        examples = self._examples(database, text, audience, serials)
        return Recalled(turns, examples, same, list(notes)[:MOST_EXAMPLES], so_far.last)

    def keep(
        self, owner: Owner, answer: Answer, earlier: list[Precedent], audience: Audience = NO_TENANT
    ) -> None:
        """A follow-up is kept as one, even if its conversation could not be read for it."""
        if not earlier and (answer.follows or answer.conversation_id != answer.id):
            named = answer.replace(conversation_id=None) if answer.follows else answer
            earlier = (so_far := self._conversation(named, owner, audience)).turns
            answer = answer.replace(conversation_id=(so_far.last or answer).conversation_id)
        self._store.answers.keep(owner, answer, earlier, audience)

    def similar(
        self, database: str, question: str, audience: Audience = NO_TENANT
    ) -> list[Precedent]:
        serials = self._nearest(database, question, audience)
        return self._examples(database, question, audience, serials)

    def _conversation(
        self, of: Question | Answer, owner: Owner, audience: Audience
    ) -> Conversation:
        if not (of.conversation_id or of.follows):
            return Conversation()
        conversations = self._store.conversations
        return conversations.leading_to(
            owner, of.database, audience, of.conversation_id, of.follows
        )

    def _nearest(self, database: str, question: str, audience: Audience) -> list[int]:
        if self._loss is not self._store.loss:  # the new file gives serial numbers out again
            self._loss = self._store.loss
            self._indexes.cache_clear()
            self._tenant_indexes.cache_clear()
        indexes = self._tenant_indexes if audience.tenant else self._indexes
        index, lock = indexes((database, audience))
        with lock:
            index.add(self._store.feedback.questions(database, audience, after=index.last))
            return index.similar(question, LOOKED_AT)

    def _examples(
        self, database: str, question: str, audience: Audience, serials: list[int]
    ) -> list[Precedent]:
        """A negated twin is no example: it reads alike, and its query means the opposite."""
        pairs = self._store.feedback.pairs(serials, audience) if serials else []
        # A server that was restored from a backup gives serial numbers out again, unnoticed.
        pairs = [pair for pair in pairs if pair.database == database]
        alike = [pair for pair in pairs if is_negated(pair.question) == is_negated(question)]
        alike.sort(key=lambda pair: serials.index(pair.serial))
        return list(map(_example, _own_before_shared(alike, audience)[:MOST_EXAMPLES]))


def _new_index(_key: tuple[str, Audience]) -> tuple[QuestionIndex, threading.Lock]:
    return QuestionIndex(), threading.Lock()


def _own_before_shared(pairs: list[Pair], audience: Audience) -> list[Pair]:
    """Without a shared answer to a question that the tenant has answered in its own way."""
    own = {identity(p.question, p.evidence) for p in pairs if p.tenant == audience.tenant}
    return [
        pair
        for pair in pairs
        if pair.tenant == audience.tenant or identity(pair.question, pair.evidence) not in own
    ]


def _example(pair: Pair) -> Precedent:
    note = " ".join(filter(None, [pair.evidence, pair.note]))
    return Precedent(question=pair.question, sql=pair.sql, note=note)
