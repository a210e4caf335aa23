"""What a huge result and one written row cost a question, each also at ten times the size.

One process, 16 trajectories, an instant engine and SQLite.

    python -m benchmarks.cost
"""

import asyncio
import sqlite3
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path

from marsql_core.contracts.answers import Question
from marsql_core.contracts.results import Query
from marsql_core.prompting.roles import Role
from marsql_core.settings.sections import Limits, PipelineSettings
from marsql_generation.agent import GenerationAgent
from marsql_grounding.agent import GroundingAgent
from marsql_orchestrator.context import Agents
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_sandbox.sandbox import LocalSandbox
from marsql_validation.agent import ValidationAgent
from tests.sandbox.databases import NUMBERS, create, find, sandbox_of
from tests.scripted import Cast, solution

ALL = "SELECT * FROM orders"
PATIENT = {"query_timeout_s": 300, "max_query_timeout_s": 300, "tables": 20_000}


def orders(table: str, rows: int) -> str:
    return f"""CREATE TABLE {table} (id INTEGER PRIMARY KEY, customer TEXT, day TEXT, total REAL);
        INSERT INTO {table} {NUMBERS} SELECT i, '{table} buyer ' || i % 5000,
        date('2020-01-01', i % 999 || ' days'), i % 9973 / 100.0 FROM n LIMIT {rows};"""


@asynccontextmanager
async def opened(path: Path, sql: str) -> AsyncIterator[tuple[Orchestrator, LocalSandbox]]:
    (cast := Cast()).stage([solution(sql)])
    role = Role(cast)
    async with aclosing(sandbox_of(path, **PATIENT)) as sandbox:
        agents = Agents(
            GroundingAgent(role, sandbox), GenerationAgent(role, sandbox), ValidationAgent(role)
        )
        choices = PipelineSettings(grounder="ranker")
        limits = Limits(question_timeout_s=900, **PATIENT)
        yield Orchestrator(sandbox, agents, choices, limits), sandbox


async def timed(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def indexed(sandbox: LocalSandbox) -> None:
    while (await find(sandbox, "buyer")).building:  # noqa: ASYNC110
        await asyncio.sleep(0.1)


async def ask(pipeline: Orchestrator) -> None:
    answer = await pipeline.ask(Question(database="db", question="Show the orders"))
    assert (answer.status, answer.warnings) == ("answered", []), answer


def plain_read(path: Path) -> None:
    with closing(sqlite3.connect(path)) as database:
        for _ in database.execute(ALL):
            pass


async def huge_result(folder: Path, rows: int) -> None:
    path = create(folder / f"{rows}-rows.sqlite", orders("orders", rows))
    async with opened(path, ALL) as (pipeline, sandbox):
        await indexed(sandbox)
        plain = min([await timed(asyncio.to_thread(plain_read, path)) for _ in range(2)])
        print(f"{rows:,} rows: the driver reads them in {plain:.2f} s")
        for name, work in [
            ("a question", ask(pipeline)),
            ("execute", pipeline.execute(Query(database="db", sql=ALL))),
            ("a preview", pipeline.execute(Query(database="db", sql=ALL, mode="preview"))),
        ]:
            print(
                f"  {name:11}{(seconds := await timed(work)):6.2f} s {seconds / plain:5.2f} times"
            )


async def written_row(folder: Path, tables: int) -> None:
    script = "".join(orders(f"orders{n or ''}", 20) for n in range(tables))
    path = create(folder / f"{tables}-tables.sqlite", f"BEGIN; {script} COMMIT")
    async with opened(path, ALL) as (pipeline, sandbox):
        schema, index = await timed(sandbox.schema("db")), await timed(indexed(sandbox))
        print(f"{tables:,} tables: the schema takes {schema:.2f} s, the index {index:.2f} s")
        usual = min([await timed(ask(pipeline)) for _ in range(3)])
        create(path, "INSERT INTO orders (customer) VALUES ('someone new')")
        after = await timed(ask(pipeline))
        building = (await find(sandbox, "buyer")).building
        print(f"  a question {usual:.2f} s; after a write {after:.2f} s; rebuilding: {building}")


async def main(folder: Path) -> None:
    for rows in 500_000, 5_000_000:
        await huge_result(folder, rows)
    for tables in 200, 2_000:
        await written_row(folder, tables)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
