"""A service's log: one JSON object a line. Questions, SQL and rows are never put in it."""

import json
import logging
from datetime import UTC, datetime

from marsql_core.http.context import request_id

_ENCODER = json.JSONEncoder(default=str)


class JsonFormatter(logging.Formatter):
    """Adds the request's id, and whatever a call passed as `extra={"fields": {...}}`."""

    def __init__(self, service: str) -> None:
        super().__init__()
        self._service = service

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service,
            "request_id": request_id.get(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return _ENCODER.encode(line)


def log_as_json(service: str, level: str) -> None:
    """Libraries are heard from only with warnings: httpx would log each URL that it calls."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # No line shows these, and finding them out is half of a line's cost.
    logging._srcfile = None
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("marsql"):
            logging.getLogger(name).setLevel(level.upper())
