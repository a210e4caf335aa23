"""All that a worker needs from a kind of database."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol

from marsql_sandbox.worker.wire import Caveat, Fields, Row, Source, Survey

if TYPE_CHECKING:
    from marsql_core.contracts.results import ColumnType
    from marsql_sandbox.worker.guard.relations import Access

_ADAPTERS = {
    "sqlite": "SqliteConnection",
    "postgresql": "PostgresConnection",
    "mysql": "MysqlConnection",
    "duckdb": "DuckdbConnection",
}


class Declared(NamedTuple):
    """A result's column, where the engine types columns and not only values."""

    name: str
    type: "ColumnType"


Reading = tuple[Sequence[str | Declared], Iterator[Row]]
"""A query's columns, and its rows as they are computed."""


class Connection(Protocol):
    """A connection that cannot write. Deadlines are on the clock of `time.monotonic`.

    A driver's errors are raised as `Failure`, `OutOfTime`, `Unreadable` or `MemoryError`.
    """

    @property
    def keepable(self) -> bool:
        """It can stay open between jobs without getting in another program's way."""

    @property
    def session(self) -> object:
        """A picklable token for this worker's queries on a server; None for a file."""

    def cancel(self, session: object) -> None:
        """Stop the query of another worker, which was killed, if it still runs."""

    def outdated(self) -> bool:
        """A new connection might see something that this one would not, or this one is lost."""

    def survey(self) -> Survey: ...

    def describe(self, examples_until: float | None, for_rules: bool) -> list[Fields]:
        """The tables and views, with the example values that can be had by a deadline.

        Each has its real namespace as `home`. The rest is sure to be there only `for_rules`: a
        view has its text, or None, as `definition`; `generated` maps computed columns to their
        expressions; `parents` lists the `[namespace, table]` that a table inherits from; and
        `withheld` names the columns that the account may not read, if the engine tells.
        """

    def read(
        self, sql: str, explain: bool, deadline: float, most_rows: int | None = None
    ) -> AbstractContextManager[Reading]:
        """Run one statement if it only reads, and leave nothing of it for the next.

        With `most_rows`, the caller will take no more than that, and the engine may stop there.
        """

    def caveats(self, access: "Access | None") -> list[Caveat]:
        """Of the `read` that has just ended. No message names what `access` hides."""

    def close(self) -> None: ...


def load(dialect: str) -> Callable[[Source], Connection]:
    """Import one adapter, so that a worker pays for no driver but its own."""
    module = import_module(f"marsql_sandbox.worker.{dialect}.connection")
    adapter: Callable[[Source], Connection] = getattr(module, _ADAPTERS[dialect])
    return adapter
