"""The store's queries about long questions and idempotency keys."""

from marsql_orchestrator.store.connection import Connector


class JobStore:
    def __init__(self, connector: Connector) -> None:
        self._transaction = connector.transaction
