"""`Rollout.repair` and `Rollout.hints`, in every job and style."""

import pytest

from marsql_core.contracts.data import Notice
from marsql_core.contracts.ports import Draft, Rollout, Task
from marsql_core.contracts.results import Result
from marsql_core.engines.port import prefill
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import BUILT_IN
from marsql_generation.agent import GenerationAgent
from tests.scripted import ScriptedEngine, explore, planned, solution

MISSPELT = "SELECT COUNT(*) FROM book"
MISCASED = "SELECT id FROM shops WHERE city = 'lisbon'"
STRAY_JOIN = "SELECT name FROM genres g JOIN sales s ON s.book_id = g.id"
TAKEN_FOR_TEXT = 'SELECT "titel" FROM books'


@pytest.fixture
def generate(bookshop_sandbox):
    async def run(style, reply, sql, **fields):
        """The model writes the same query whenever it is asked. Also gives all that it was sent."""

        def write(messages):
            if style != "guided":
                return ("</think>" if prefill(messages) == "<think>\n" else "") + reply(sql)
            return sql.removeprefix("SELECT") if prefill(messages).endswith("SELECT") else " so"

        engine = ScriptedEngine(write, lambda messages: {"SELECT": 0.5, "sql": 0.5})
        rollout = Rollout(
            task=Task(database="bookshop", question="Which are there?"),
            grounded_schema=await bookshop_sandbox.schema("bookshop"),
            number=0,
            seed=0,
            max_turns=2,
            **fields,
        )
        agent = GenerationAgent(Role(engine, BUILT_IN[style].replace(hints=True)), bookshop_sandbox)
        trajectory = await agent.generate(rollout, lambda turn: None)
        return trajectory, "\n".join(m.content for messages, _ in engine.calls for m in messages)

    return run


@pytest.mark.parametrize("style", BUILT_IN)
@pytest.mark.parametrize("job", ["generation", "planner", "fixer", "sql-r1"])
async def test_with_repair_off_a_query_stays_as_it_was_written(generate, job, style):
    draft = Draft(sql="SELECT 1", result=Result(status="timeout")) if job == "fixer" else None
    reply = solution if job == "generation" else planned
    on, _ = await generate(style, reply, MISSPELT, job=job, draft=draft)
    off, _ = await generate(style, reply, MISSPELT, job=job, draft=draft, repair=False)
    assert (on.sql, on.runs) == (f"{MISSPELT}s", True)
    assert (off.sql, off.runs, off.repairs) == (MISSPELT, False, [])


@pytest.mark.parametrize(
    ("style", "reply", "sql"),
    [
        *((style, explore, MISCASED) for style in BUILT_IN),
        *(("chat", solution, sql) for sql in (MISCASED, STRAY_JOIN, TAKEN_FOR_TEXT)),
        ("tools", solution, STRAY_JOIN),
    ],
)
async def test_with_hints_off_an_episode_shows_no_hint_or_doubt(generate, style, reply, sql):
    _, on = await generate(style, reply, sql)
    _, off = await generate(style, reply, sql, hints=False)
    assert ("Hint:" in on, "Hint:" in off) == (True, False)


@pytest.mark.parametrize("style", BUILT_IN)
async def test_with_hints_off_the_fixer_is_shown_none(generate, style):
    error, hint = Notice(code="error", message="no such table"), Notice(code="hint", message="Try")
    draft = Draft(sql=MISSPELT, result=Result(status="error", error=error, hints=[hint]))
    _, on = await generate(style, planned, MISCASED, job="fixer", draft=draft)
    _, off = await generate(style, planned, MISCASED, job="fixer", draft=draft, hints=False)
    assert ("Hint:" in on, "Hint:" in off, "no such table" in off) == (True, False, True)
