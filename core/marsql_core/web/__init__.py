"""What every FastAPI service shares."""

from marsql_core.web.gate import OPEN, Gate, caller
from marsql_core.web.service import add_catalogue_routes, create_agent_service, create_service
from marsql_core.web.streams import Emit, stream_events

__all__ = [
    "OPEN",
    "Emit",
    "Gate",
    "add_catalogue_routes",
    "caller",
    "create_agent_service",
    "create_service",
    "stream_events",
]
