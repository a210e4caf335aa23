"""The jobs that a worker does, on the connections that it keeps warm."""

import time
from collections.abc import Callable
from typing import TypeVar

from marsql_sandbox.worker.adapter import Connection
from marsql_sandbox.worker.rows import collect
from marsql_sandbox.worker.sqlite.connection import SqliteConnection
from marsql_sandbox.worker.wire import Fields, Locked, Order, Source, Survey, Unreadable

T = TypeVar("T")

ADAPTERS: dict[str, Callable[[Source], Connection]] = {"sqlite": SqliteConnection}
WARM_CONNECTIONS = 32
LOCK_WAIT_S = 5.0
SAMPLING_S = 5.0

_warm: dict[Source, Connection] = {}
"""The least recently used comes first."""


def survey(source: Source) -> Survey:
    return _on(source, LOCK_WAIT_S, lambda connection: connection.survey())


def describe(source: Source, examples: bool) -> list[Fields]:
    def tables(connection: Connection) -> list[Fields]:
        return connection.describe(time.monotonic() + SAMPLING_S if examples else None)

    return _on(source, LOCK_WAIT_S, tables)


def execute(source: Source, order: Order) -> Fields:
    deadline = time.monotonic() + order.timeout_s

    def result(connection: Connection) -> Fields:
        with connection.read(order.sql, order.explain, deadline) as (names, rows):
            return collect(names, rows, order, source.memory_bytes)

    return _on(source, min(LOCK_WAIT_S, order.timeout_s), result)


def _on(source: Source, lock_wait_s: float, work: Callable[[Connection], T]) -> T:
    """Do some work on a connection, starting again while a writer locks it out."""
    give_up = time.monotonic() + lock_wait_s
    while True:
        try:
            return _attempt(source, work)
        except Locked:
            if time.monotonic() > give_up:
                raise


def _attempt(source: Source, work: Callable[[Connection], T]) -> T:
    if source in _warm and _warm[source].outdated():
        _warm.pop(source).close()
    connection = _warm.pop(source, None) or ADAPTERS[source.dialect](source)
    keep = connection.keepable
    try:
        return work(connection)
    except Unreadable:
        keep = False
        raise
    finally:
        if keep:
            _warm[source] = connection
        else:
            connection.close()
        if len(_warm) > WARM_CONNECTIONS:
            _warm.pop(next(iter(_warm))).close()
