"""Results from databases that are declared unchanging, least recently used out first."""

import re
from collections import OrderedDict

from marsql_core.contracts.results import Result
from marsql_sandbox.worker.wire import QuerySpec

Key = tuple[str, QuerySpec]

# The data stands still, but the clock and the dice do not. A false match only costs a query.
_VOLATILE = re.compile(
    r"\b(?:now|today|rand\w*|\w*uuid\w*|cur(?:rent_\w+|date|time)|local\w+|sysdate|unixepoch"
    r"|\w+_timestamp|utc_\w+|age(?=\s*\()|\w*sleep)\b|\(\s*\)",
    re.IGNORECASE,
)
_BYTES_PER_ENTRY = 2048
_BYTES_PER_COLUMN = 512
_BYTES_PER_OBJECT = 80


class ResultCache:
    def __init__(self, most_bytes: int) -> None:
        self._room = self._most = most_bytes
        self._entries: OrderedDict[Key, tuple[Result, int]] = OrderedDict()

    def get(self, key: Key) -> Result | None:
        if key not in self._entries:
            return None
        self._entries.move_to_end(key)
        return self._entries[key][0]

    def put(self, key: Key, result: Result) -> None:
        sql = key[1].sql
        if key in self._entries or not _repeatable(result) or _VOLATILE.search(sql):
            return
        size = len(sql) + _footprint(result)
        if size > self._most // 8:  # one result must not push out all the others
            return
        self._entries[key] = result, size
        self._room -= size
        while self._room < 0:
            self._room += self._entries.popitem(last=False)[1][1]


def _repeatable(result: Result) -> bool:
    """A time-out or a lost worker says more about the moment than about the query."""
    return result.error is None or result.error.code not in ("timeout", "worker_lost")


def _footprint(result: Result) -> int:
    objects = len(result.rows) * (len(result.columns) + 1)
    fixed = _BYTES_PER_ENTRY + _BYTES_PER_COLUMN * len(result.columns)
    return fixed + _BYTES_PER_OBJECT * objects + len(repr(result.rows))
