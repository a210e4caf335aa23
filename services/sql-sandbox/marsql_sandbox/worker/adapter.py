"""All that a worker needs from a kind of database."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Protocol

from marsql_sandbox.worker.wire import Fields, Row, Survey


class Connection(Protocol):
    """A connection that cannot write. Deadlines are on the clock of `time.monotonic`.

    A driver's errors are raised as `Failure`, `OutOfTime`, `Unreadable` or `MemoryError`.
    """

    @property
    def keepable(self) -> bool:
        """It can stay open between jobs without getting in another program's way."""

    def outdated(self) -> bool:
        """A new connection might see something that this one would not."""

    def survey(self) -> Survey: ...

    def describe(self, examples_until: float | None) -> list[Fields]:
        """The tables and views, with the example values that can be had by a deadline."""

    def read(
        self, sql: str, explain: bool, deadline: float
    ) -> AbstractContextManager[tuple[list[str], Iterator[Row]]]:
        """A query's column names, and its rows as they are computed."""

    def close(self) -> None: ...
