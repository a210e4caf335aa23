"""What the orchestrator keeps, on SQLite or PostgreSQL. A call blocks until it is durable."""

from marsql_orchestrator.store.feedback import Pair
from marsql_orchestrator.store.owners import Audience, Owner
from marsql_orchestrator.store.store import Store

__all__ = ["Audience", "Owner", "Pair", "Store"]
