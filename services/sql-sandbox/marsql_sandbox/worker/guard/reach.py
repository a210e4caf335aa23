"""All the tables and views whose definitions can bear on a query."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Protocol, TypeVar

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.tokens import scan
from marsql_sandbox.worker.wire import QueryFailure


class Mentioning(Protocol):
    @property
    def mentions(self) -> frozenset[str]:
        """The names of what it reads, among other words."""


M = TypeVar("M", bound=Mentioning)


def names_in(sql: str, guard: Guard) -> frozenset[str]:
    """In lower case. None for a view that the guard cannot read, which is hidden."""
    mark = guard.dialect.quote_mark
    with suppress(QueryFailure):
        return frozenset(t.name.replace(mark * 2, mark) for t in scan(sql, guard) if t.is_name)
    return frozenset()


def reached(names: Collection[str], relations: Mapping[str, list[M]]) -> list[M]:
    """All that any of the names may stand for, and all that those read."""
    found, unvisited, seen = [], list(names), set(names)
    while unvisited:
        for known in relations.get(unvisited.pop(), ()):
            found.append(known)
            unvisited += known.mentions - seen
            seen |= known.mentions
    return found
