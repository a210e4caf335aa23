"""Running many queries in the sandbox, each distinct one once."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from marsql_core.contracts.data import Notice
from marsql_core.contracts.errors import Unavailable
from marsql_core.contracts.ports import Sandbox
from marsql_core.contracts.results import Result, SandboxQuery
from marsql_core.settings.sections import Limits
from marsql_evaluation.records import Record

Key = tuple[str, str]
"""A database and a query."""

QUERIES_AT_ONCE = 128
"""Results are let go after about this many, so memory does not grow with the file."""


def portions(records: Sequence[Record]) -> Iterator[Sequence[Record]]:
    size = max(1, QUERIES_AT_ONCE // (2 + max((len(r.trajectories) for r in records), default=0)))
    return (records[start : start + size] for start in range(0, len(records), size))


@dataclass(frozen=True)
class Testbed:
    """The databases that predictions are run on."""

    __test__ = False

    sandbox: Sandbox
    limits: Limits
    variants: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a database with a test suite, the names of its other files."""

    async def run(self, keys: Iterable[Key], **options: Any) -> dict[Key, Result]:
        results = dict.fromkeys(keys, _TOO_LONG)
        fitting = [key for key in results if len(key[1].encode()) <= self.limits.sql_bytes]
        for start in range(0, len(fitting), self.limits.batch_queries):
            batch = fitting[start : start + self.limits.batch_queries]
            queries = [SandboxQuery(database=db, sql=sql, **options) for db, sql in batch]
            results.update(zip(batch, await self.sandbox.execute_batch(queries), strict=True))
        for (database, sql), result in results.items():
            if worker_was_lost(result):
                raise Unavailable(f"A worker died running {sql[:200]!r} on {database}. Try again.")
        return results


def worker_was_lost(result: Result | None) -> bool:
    """A failure that says nothing about the query."""
    return bool(result and result.error and result.error.code == "worker_lost")


_TOO_LONG = Result(
    status="too_large",
    error=Notice(code="limit_exceeded", message="The SQL is over limits.sql_bytes."),
)
