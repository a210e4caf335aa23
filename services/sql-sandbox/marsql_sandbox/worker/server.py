"""What the adapters for database servers share."""

import secrets
import time
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import make_url

from marsql_sandbox.worker.wire import OutOfTime, Source, Unreadable

T = TypeVar("T")

CONNECT_S = 5
LOCK_WAIT_S = 5.0
CANCEL_S = 5.0

SESSION = f"marsql {secrets.token_hex(8)}"
"""Labels this process's queries, on whichever connection, so that another process can find them.

The server's own number for a session would not do: after a restart, or behind a connection
pooler, it can be someone else's.
"""


def connect(source: Source, driver: Callable[..., T]) -> T:
    """Call a driver with the URL's parts and options, as SQLAlchemy reads them."""
    url = make_url(source.address)
    try:
        _, options = url.get_dialect()().create_connect_args(url)
        arguments: dict[str, Any] = {**options, "connect_timeout": CONNECT_S, "autocommit": True}
        return driver(**arguments)
    except MemoryError:
        raise
    except Exception as error:
        # A bad option is a TypeError, a ValueError or an OSError, as the driver pleases.
        cause = " ".join(str(error).split())
        for password in (url.password, *url.normalized_query.get("password", ())):
            cause = cause.replace(password, "***") if password else cause
        raise Unreadable(cause.rstrip(".")) from None


def seconds_left(deadline: float) -> float:
    """Never so little that it rounds to zero, which to a server means no limit."""
    if (left := deadline - time.monotonic()) <= 0:
        raise OutOfTime
    return max(left, 0.002)


def lock_wait_s(deadline: float) -> float:
    """Ends before the query's time does, so that the query is not blamed for another's lock."""
    return min(LOCK_WAIT_S, 0.9 * seconds_left(deadline))


def locked() -> Unreadable:
    return Unreadable("a table is locked by another session")
