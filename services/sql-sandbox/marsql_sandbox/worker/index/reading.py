"""Reading the distinct values of columns into a spool file, a moment's worth at a time."""

import pickle
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from marsql_sandbox.databases.connection import DatabaseConnection
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.index.file import IndexPlace
from marsql_sandbox.worker.index.screening import harmless
from marsql_sandbox.worker.wire import DataSource, Locked, OutOfTime, QueryFailure, Row, Unreadable

MOMENT_S = 0.25
"""No column is started after this long, so that the queries that wait get the connection."""
COLUMN_S = 30.0
VIEW_COLUMN_S = 1.0
"""A view mostly repeats its tables, and may cost a scan of them all."""


class Quota(NamedTuple):
    values: int
    column_values: int
    characters: int
    seconds: float


def read_values(
    source: DataSource, places: dict[int, IndexPlace], quota: Quota, spool: Path
) -> tuple[dict[int, int], Quota]:
    """Read the first few columns. Say how many values each gave, and what is left of the quota."""
    started = time.monotonic()

    def read(connection: DatabaseConnection) -> dict[int, list[Row]]:
        room = quota.values
        found: dict[int, list[Row]] = {}
        for number, place in places.items():
            sql = _query(connection, place, min(room, quota.column_values), quota.characters)
            seconds = min(quota.seconds, VIEW_COLUMN_S if place.in_view else COLUMN_S)
            found[number] = list(_rows(connection, sql, time.monotonic() + seconds))
            room -= len(found[number])
            if not room or time.monotonic() > started + MOMENT_S:
                break
        return found

    found = jobs.on_connection(source, jobs.LOCK_WAIT_S, read)
    with spool.open("ab") as file:
        pickle.dump({n: harmless(places[n], rows) for n, rows in found.items()}, file)
    counts = {number: len(rows) for number, rows in found.items()}
    seconds = quota.seconds - (time.monotonic() - started)
    return counts, quota._replace(values=quota.values - sum(counts.values()), seconds=seconds)


def spooled(spool: Path) -> Iterator[tuple[int, str]]:
    """Each value after the number of its place. A column that was read twice has some twice."""
    with suppress(FileNotFoundError, EOFError), spool.open("rb") as file:
        while True:
            for number, values in pickle.load(file).items():
                yield from ((number, value) for value in filter(_is_typable, values))


def _query(connection: DatabaseConnection, place: IndexPlace, most: int, characters: int) -> str:
    table = connection.quoted(*place.path)
    names = (connection.quoted(name) for name in (place.column, place.named_by) if name is not None)
    columns = [connection.column_sql.format(table=table, column=name) for name in names]
    texts = ", ".join(map(connection.text_sql.format, columns))
    is_short = f"{connection.length_sql.format(columns[0])} BETWEEN 1 AND {characters}"
    if connection.sampled_rows:
        rows = 0 if place.in_view else connection.sampled_rows
        table = f"(SELECT * FROM {table} LIMIT {rows})"
    return f"SELECT DISTINCT {texts} FROM {table} WHERE {is_short} LIMIT {most}"


def _rows(connection: DatabaseConnection, sql: str, deadline: float) -> Iterator[Row]:
    """A column that is slow, locked or not to be read gives what it has by then."""
    try:
        with connection.read(sql, False, deadline) as (_, rows):
            yield from rows
    except (QueryFailure, OutOfTime, MemoryError):
        return
    except Unreadable as error:
        if isinstance(error, Locked) or connection.outdated():
            raise


def _is_typable(value: object) -> bool:
    """No one asks for blanks, undecodable bytes or control characters."""
    return isinstance(value, str) and bool(value.strip()) and "".join(value.split()).isprintable()
