"""What marsql itself costs: 16 trajectories of 3 turns in one process, on an instant engine.

The peer is the floor: the same queries, one after another, on a bare `sqlite3` connection.

    python -m benchmarks.orchestration
"""

import asyncio
import sqlite3
import statistics
import tempfile
import time
from contextlib import aclosing, closing
from pathlib import Path

from marsql.sample import create_sample
from marsql_core.contracts.answers import Question
from marsql_core.prompting.roles import Role
from marsql_core.settings.sections import DatabaseSettings, Limits, PipelineSettings
from marsql_generation.agent import GenerationAgent
from marsql_grounding.agent import GroundingAgent
from marsql_orchestrator.context import Agents
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_sandbox.sandbox import LocalSandbox
from marsql_validation.agent import ValidationAgent
from tests.scripted import Cast, explore, solution

QUESTIONS = 50
# No two trajectories share a query, so nothing is merged and each is scored.
QUERIES = [
    [
        f"SELECT * FROM books WHERE id > {n} - 16",
        f"SELECT book_id, SUM(copies) FROM sales WHERE id > {n} GROUP BY 1",
        f"SELECT title FROM books JOIN sales ON book_id = books.id WHERE sales.id > {n} LIMIT 5",
    ]
    for n in range(16)
]


async def marsql_ms(path: Path) -> list[float]:
    cast = Cast()
    role = Role(cast)
    async with aclosing(LocalSandbox({"db": DatabaseSettings(url=str(path))}, Limits())) as sandbox:
        agents = Agents(
            GroundingAgent(role, sandbox), GenerationAgent(role, sandbox), ValidationAgent(role)
        )
        pipeline = Orchestrator(sandbox, agents, PipelineSettings(), Limits())
        times = []
        for _ in range(QUESTIONS + 1):
            cast.stage(*[[explore(a), explore(b), solution(c)] for a, b, c in QUERIES])
            started = time.perf_counter()
            answer = await pipeline.ask(Question(database="db", question="What sells?"))
            times.append((time.perf_counter() - started) * 1000)
            assert sum(candidate.votes for candidate in answer.candidates) == 16
    return times


def sqlite_ms(path: Path) -> float:
    with closing(sqlite3.connect(path)) as database:
        started = time.perf_counter()
        for sql in [sql for queries in QUERIES for sql in queries] * QUESTIONS:
            database.execute(sql).fetchall()
        return (time.perf_counter() - started) * 1000 / QUESTIONS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sample = create_sample(Path(folder))
        first, *warm = asyncio.run(marsql_ms(sample))
        print(f"marsql, first question  {first:6.1f} ms")
        print(f"marsql, median of {QUESTIONS}    {statistics.median(warm):6.1f} ms")
        print(f"marsql, slowest         {max(warm):6.1f} ms")
        print(f"the 48 queries alone    {sqlite_ms(sample):6.1f} ms")
