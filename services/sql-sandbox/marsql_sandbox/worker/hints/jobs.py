"""The jobs that read a query. They import sqlglot late, so that the sandbox's process need not."""

from collections.abc import Iterable
from itertools import chain
from typing import TypeVar

from marsql_sandbox.databases.kind import KindReference
from marsql_sandbox.worker.hints.data import Filter, Hint

T = TypeVar("T")


def on_names(
    sql: str, kind: KindReference, pickled_tables: bytes, error: str, most: int
) -> list[Hint]:
    """All that is wrong with the query's names, since an engine tells only the first thing."""
    from marsql_sandbox.worker.hints.columns import ambiguous_columns, unknown_columns
    from marsql_sandbox.worker.hints.scopes import read
    from marsql_sandbox.worker.hints.tables import unknown_tables

    scopes = read(sql, kind.load().guard, pickled_tables)
    hints = chain(unknown_tables(scopes, error), unknown_columns(scopes), ambiguous_columns(scopes))
    return _first(most, hints)


def filters(
    sql: str, kind: KindReference, pickled_tables: bytes, has_row: bool, most: int
) -> list[Filter]:
    from marsql_sandbox.worker.hints.filters import only_aggregates, text_filters
    from marsql_sandbox.worker.hints.scopes import read

    scopes = read(sql, kind.load().guard, pickled_tables)
    return [] if has_row and not only_aggregates(scopes) else _first(most, text_filters(scopes))


def _first(most: int, items: Iterable[T]) -> list[T]:
    distinct: dict[T, None] = {}
    for item in items:
        distinct[item] = None
        if len(distinct) == most:
            break
    return list(distinct)
