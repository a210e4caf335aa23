"""What the trajectories of a question, and the questions of a database, do not pay for twice."""

import asyncio
import os

import pytest

from marsql_core.contracts.ports import Rollout, Task
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style
from marsql_generation.agent import GenerationAgent
from tests.scripted import ScriptedEngine, solution

COUNT = "SELECT COUNT(*) FROM books"


@pytest.fixture
async def rollout(bookshop_sandbox):
    schema = await bookshop_sandbox.schema("bookshop")

    def make(number=0, **task):
        task = Task(**{"database": "bookshop", "question": "How many books?"} | task)
        return Rollout(task=task, grounded_schema=schema, number=number, seed=number, max_turns=2)

    return make


@pytest.mark.parametrize(("others", "runs"), [("one", 1), ("two", 2), ("", 2)])
async def test_a_query_is_run_once_for_a_question_while_it_lasts(
    bookshop_sandbox, rollout, monkeypatch, others, runs
):
    sent, execute, first_done = [], bookshop_sandbox.execute, asyncio.Event()
    monkeypatch.setattr(bookshop_sandbox, "execute", lambda q: sent.append(q) or execute(q))

    class Engine(ScriptedEngine):
        async def complete(self, messages, *arguments):
            if "Slowly" in messages[1].content:
                await first_done.wait()
            return await super().complete(messages, *arguments)

    role = Role(Engine(lambda _: solution(COUNT)), load_style("chat"))
    agent = GenerationAgent(role, bookshop_sandbox)
    slow = asyncio.create_task(agent.generate(rollout(1, affinity=others, evidence="Slowly"), id))
    await agent.generate(rollout(affinity=others and "one"), id)
    first_done.set()
    assert (await slow).result.rows == [[10]]
    assert len(sent) == runs

    await agent.generate(rollout(affinity=others), id)
    assert len(sent) == runs + 1


@pytest.mark.parametrize("style", ["mars", "chat", "tools", "guided"])
async def test_a_prompt_has_the_whole_schema_before_anything_of_the_question(
    bookshop_sandbox, rollout, style
):
    prompts = []
    for task in {"evidence": "Count rows."}, {"question": "Which is the oldest?"}:
        engine = ScriptedEngine(lambda _: solution(COUNT), lambda _: {"SELECT": 1})
        await GenerationAgent(Role(engine, load_style(style)), bookshop_sandbox).generate(
            rollout(**task), id
        )
        prompts.append("".join(message.content for message in engine.calls[0][0]))
    shared = os.path.commonprefix(prompts)  # noqa: RUF071
    assert prompts[0] != prompts[1]
    assert all(c.name in shared for t in rollout().grounded_schema.tables for c in t.columns)
