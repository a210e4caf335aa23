"""What passes between the sandbox and a worker: pickles, each after its length."""

import pickle
import struct
from typing import TYPE_CHECKING, Any, NamedTuple

from marsql_sandbox.databases.kind import DatabaseKind, KindReference

if TYPE_CHECKING:
    from marsql_core.contracts.results import Mode, Status

HEADER = struct.Struct("!Q")
STORE_TABLES = tuple(
    f"marsql_{name}"
    for name in ("answers", "audit", "feedback", "jobs", "rejections", "usage", "version")
)
"""Hidden wherever the store shares a user's database. These rules need not match anything."""

Row = tuple[Any, ...]
Fields = dict[str, Any]
"""The fields of one of core's models, which a worker does not import."""


class DataSource(NamedTuple):
    """Where a database is, and the bounds that a connection to it keeps."""

    reference: KindReference
    address: str
    """A file's path, or a server's URL with its password."""
    value_bytes: int
    memory_bytes: int
    schemas: tuple[str, ...] = ()
    """The namespaces to describe; none means all that are the user's."""
    options: str = "{}"
    """As the kind's `options` gave them, in JSON."""
    cache: str = ""
    """A folder of our own, for a kind that must keep a copy."""

    @property
    def kind(self) -> DatabaseKind:
        return self.reference.load()

    @property
    def is_server(self) -> bool:
        return self.kind.is_server

    @property
    def is_plugin(self) -> bool:
        return bool(self.reference.plugin_paths)

    @property
    def shares_workers(self) -> bool:
        """Not a plug-in's, which takes too long to import on a query's time."""
        return self.kind.opens_instantly and not self.is_plugin


class QuerySpec(NamedTuple):
    """A query with its defaults filled in."""

    sql: str
    explain: bool
    mode: "Mode"
    timeout_s: float
    max_rows: int
    result_bytes: int
    attributes: str = "{}"
    """The user's, as JSON. Results are cached and merged by this whole tuple."""


class AccessRules(NamedTuple):
    """A database's access rules, as its settings give them."""

    hide: list[str]
    rows: dict[str, str]


class Survey(NamedTuple):
    """What can be learned of a database at a glance."""

    revision: str
    """Changes whenever the description may have."""
    tables: int
    can_write: bool = False
    """The account could change the database, were it not for the sandbox."""
    structure: str | None = None
    """Where `revision` changes with the rows too: a version of the schema alone."""


class Caveat(NamedTuple):
    """Why the result of a query that ran may not be what it seems."""

    code: str
    message: str
    said: str = ""
    """The engine's own words, which may quote any value that it came across."""


class QueryFailure(Exception):
    """The query is at fault."""

    def __init__(self, status: "Status", code: str, message: str) -> None:
        super().__init__(status, code, message)
        self.status, self.code, self.message = status, code, message

    def fields(self) -> Fields:
        return {"status": self.status, "error": {"code": self.code, "message": self.message}}


class OutOfTime(Exception):
    """The job ran past its time limit."""


class Unreadable(Exception):
    """The database is at fault. The message says how, and holds no secret."""


class Locked(Unreadable):
    """Another program keeps readers out for now."""


class OverLimit(Unreadable):
    """It is larger than a limit allows."""


class TooManyConnections(Unreadable):
    """The server is up, but takes no more connections."""


def frame(message: object) -> bytes:
    body = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return HEADER.pack(len(body)) + body
