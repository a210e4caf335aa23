"""The store as a whole: its parts share one connection, and expire together."""

from pathlib import Path

import sqlalchemy as sa

from marsql_core.settings.sections import AuditSettings, StoreSettings
from marsql_orchestrator.store.answers import AnswerStore
from marsql_orchestrator.store.connection import Connector
from marsql_orchestrator.store.conversations import ConversationStore
from marsql_orchestrator.store.curation import CurationStore
from marsql_orchestrator.store.feedback import FeedbackStore
from marsql_orchestrator.store.file import Loss
from marsql_orchestrator.store.jobs import JobStore
from marsql_orchestrator.store.records import RecordStore


class Store:
    def __init__(
        self, settings: StoreSettings, home: Path, audit: AuditSettings | None = None
    ) -> None:
        self.settings = settings
        self._connector = connector = Connector(settings, home)
        self.answers = AnswerStore(connector, settings)
        self.conversations = ConversationStore(connector)
        self.feedback = FeedbackStore(connector)
        self.curation = CurationStore(connector)
        self.records = RecordStore(connector, audit or AuditSettings())
        self.jobs = JobStore(connector, settings)

    @property
    def loss(self) -> Loss | None:
        """The last time that the store's file was found deleted or replaced."""
        return self._connector.loss

    def check(self) -> None:
        self._connector.rows(sa.select(1))

    def expire(self) -> None:
        for part in self.answers, self.records, self.jobs:
            part.expire()

    def close(self) -> None:
        self._connector.close()
