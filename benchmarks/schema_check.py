"""What `hide` adds to a query on MariaDB, with 500 tables and with ten times as many.

The added time is all that the rules cost: checking the schema, and rewriting the query. A survey of
the whole catalogue, which follows a change, is shown beside it.

    python -m benchmarks.schema_check [TABLES...]
"""

import asyncio
import statistics
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from functools import partial

from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sources import locate
from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.wire import AccessRules, QuerySpec
from tests.databases import mariadb
from tests.sandbox.databases import rows, sandbox_of

ROUNDS = 300
SURVEYS = 5
HIDE = ["t0.c11", "t2.c11", "t3"]
QUERIES = {
    "one table": "SELECT * FROM t0",
    "a table and a view": "SELECT count(*) FROM t0 JOIN v ON v.c0 = t0.c0",
}


def schema(tables: int) -> str:
    columns = ", ".join(f"c{n} int" for n in range(12))
    created = "".join(f"CREATE TABLE t{n} ({columns});" for n in range(tables))
    return f"{created} INSERT INTO t0 (c0) VALUES (1); CREATE VIEW v AS SELECT c0 FROM t1"


async def milliseconds(rounds: int, *works: Callable[[], Awaitable[object]]) -> list[float]:
    """The medians, after one round to warm up. In turns, so that a slow moment hits all alike."""
    seconds: list[list[float]] = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, own in zip(works, seconds, strict=True):
            started = time.perf_counter()
            await work()
            own.append(time.perf_counter() - started)
    return [1000 * statistics.median(own[1:]) for own in seconds]


async def check_alone(url: str, sql: str) -> float:
    """A worker's job with the check, less the same job without it."""
    source = locate("db", DatabaseSettings(url=url), Limits())
    arguments = (
        source,
        QuerySpec(sql, False, "whole", 10, 10, 2**20),
        jobs.access(source, AccessRules(HIDE, {})),
    )
    both = jobs.execute, jobs.execute_if_unchanged
    assert all(job(*arguments) for job in both)
    works = (partial(asyncio.to_thread, job, *arguments) for job in both)
    unchecked, checked = await milliseconds(ROUNDS, *works)
    return checked - unchecked


async def measure(url: str, tables: int) -> None:
    opened = partial(sandbox_of, url, tables=tables + 1, max_connections=1)
    async with aclosing(opened()) as plain, aclosing(opened(hide=HIDE)) as guarded:
        [survey] = await milliseconds(SURVEYS, partial(plain.survey, "db"))
        print(f"{tables:,} tables; a survey takes {survey:.1f} ms")
        for name, sql in QUERIES.items():
            works = (partial(rows, sandbox, sql) for sandbox in (plain, guarded))
            without, under = await milliseconds(ROUNDS, *works)
            times = f"{without:5.1f} ms; under hide {under:5.1f} ms"
            print(f"  {name:20}{times}, of which the check {await check_alone(url, sql):.1f} ms")


def main(sizes: list[int]) -> None:
    with mariadb() as server:
        for tables in sizes:
            asyncio.run(measure(server.create(f"db{tables}", schema(tables)), tables))


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [500, 5000])
