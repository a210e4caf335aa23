"""What the connections to database servers share."""

import secrets
import time
from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import make_url

from marsql_sandbox.worker.wire import Caveat, DataSource, OutOfTime, TooManyConnections, Unreadable

T = TypeVar("T")

CONNECT_S = 5
LOCK_WAIT_S = 5.0
CANCEL_S = 5.0
OTHER_WARNING = Caveat("database_warning", "The database gave a warning with this result.")

SESSION = f"marsql {secrets.token_hex(8)}"
"""Labels this process's queries, on whichever connection, so that another process can find them.

The server's own number for a session would not do: after a restart, or behind a connection
pooler, it can be someone else's.
"""


def driver_options(address: str) -> dict[str, Any]:
    """A URL as SQLAlchemy reads it, by which an option such as `?dbname=` overrides the rest."""
    url = make_url(address)
    return dict(url.get_dialect()().create_connect_args(url)[1])


def connect(
    source: DataSource, driver: Callable[..., T], is_full: Callable[[Exception], bool]
) -> T:
    try:
        fixed = {"connect_timeout": CONNECT_S, "autocommit": True}
        return driver(**driver_options(source.address) | fixed)
    except MemoryError:
        raise
    except Exception as error:
        # A bad option is a TypeError, a ValueError or an OSError, as the driver pleases.
        raise (TooManyConnections if is_full(error) else Unreadable)(
            masked(error, source)
        ) from None


def masked(error: Exception, source: DataSource) -> str:
    """Stars in place of a known name, such as the user's, would tell that it is the password."""
    message, url = " ".join(str(error).split()), make_url(source.address)
    names = [str(name) for name in (url.username, url.host, url.port, url.database) if name]
    options = url.normalized_query
    for password in (url.password, *options.get("password", ()), *options.get("access_token", ())):
        if password and not any(password in name for name in names):
            message = message.replace(password, "***")
    return message.rstrip(".")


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
