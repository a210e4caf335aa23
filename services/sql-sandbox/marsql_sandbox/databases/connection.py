"""All that a worker needs from a kind of database."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

from marsql_sandbox.worker.wire import Caveat, DataSource, Fields, Row, Survey

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType
    from marsql_sandbox.worker.guard.relations import Access


class TypedColumn(NamedTuple):
    """A result's column, where the engine types columns and not only values."""

    name: str
    type: "ColumnType"


Reading = tuple[Sequence[str | TypedColumn], Iterator[Row]]
"""A query's columns, and its rows as they are computed."""


class DatabaseConnection(ABC):
    """A connection that cannot write. Deadlines are on the clock of `time.monotonic`.

    A driver's errors are raised as `QueryFailure`, `OutOfTime`, `Unreadable` or `MemoryError`.
    """

    keepable = True
    """It can stay open between jobs without getting in another program's way."""
    session: object = None
    """A picklable token for this worker's queries on a server."""
    guards_itself = False
    """`read` refuses all but one statement that only reads, so the guard need not look first."""
    # The SQL that reads example values and the value index.
    column_sql = "{column}"
    text_sql = "CAST({} AS text)"
    length_sql = "length(CAST({0} AS text))"
    sampled_rows: int | None = None
    """The value index reads only this many of a table's rows, and no view."""

    def __init__(self, source: DataSource) -> None:
        self.source = source

    @classmethod
    def log_in(cls, source: DataSource) -> None:
        """Only connect and leave: behind a pooler, a statement would wait for the slow queries."""
        cls(source).close()

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        """The tables and views, with the example values that can be had by a deadline.

        Each has its real namespace as `home`. The rest is sure to be there only `for_rules`: a
        view has its text, or None, as `definition`; `generated` maps computed columns to their
        expressions; `parents` lists the `[namespace, table]` that a table inherits from; and
        `withheld` names the columns that the account may not read, if the engine tells.
        """

    @abstractmethod
    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> AbstractContextManager[Reading]:
        """Run one statement if it only reads, and leave nothing of it for the next.

        With `most_rows`, the caller will take no more than that, and the engine may stop there.
        """

    @abstractmethod
    def close(self) -> None: ...

    def announce(self, attributes: str) -> None:  # noqa: B027
        """Tell the server the user's attributes, which are JSON, for the next `read` alone."""

    def check_cost(  # noqa: B027
        self, sql: str, explain: bool, deadline: float, access: "Access | None"
    ) -> None:
        """Refuse a user's or a model's query that would cost too much, before it is `read`."""

    def caveats(self, access: "Access | None") -> list[Caveat]:
        """Of the `read` that has just ended. No message names what `access` hides."""
        return []

    def cancel(self, session: object) -> None:  # noqa: B027
        """Stop the query of another worker, which was killed, if a server still runs it."""

    def outdated(self) -> bool:
        """A new connection might see something that this one would not, or this one is lost."""
        return False

    def table_macros(self) -> set[str]:
        """The database's own table functions, which the guard trusts as it does its views."""
        return set()

    def stamp(self) -> Any:
        """For a kind that `rechecks_rules`: the schema's version, taken before it is described."""
        return None

    @staticmethod
    def baseline(stamp: Any, tables: list[Fields], hide: list[str], access: "Access") -> object:
        """What `is_still` compares with. It is pickled."""
        return stamp

    def is_still(self, baseline: Any, sql: str, deadline: float) -> bool:
        """Whether all that bears on a query under the access rules is as it was."""
        return baseline is not None and bool(baseline == self.stamp())

    def quoted(self, *names: str) -> str:
        return ".".join(self.source.kind.quote(name, always=True) for name in names)

    def quoted_table(self, namespace: str, table: str) -> str:
        return self.quoted(namespace, table)
