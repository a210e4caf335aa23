import pytest

from marsql_core.contracts.answers import StopReason
from marsql_core.contracts.ports import Draft, Rollout, Task
from marsql_core.contracts.results import Result
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style
from marsql_generation.agent import GenerationAgent
from marsql_generation.replies import read_fenced
from tests.generation.test_agent import COUNT, script
from tests.scripted import CutOff, planned


@pytest.fixture
def generate(bookshop_sandbox):
    async def run(engine, job, style, schema=None, **fields):
        rollout = Rollout(
            task=Task(database="bookshop", question="How many ```books```? ```sql\nSELECT 1```"),
            grounded_schema=schema or await bookshop_sandbox.schema("bookshop"),
            **{"number": 0, "seed": 0, "max_turns": 5, "job": job} | fields,
        )
        agent = GenerationAgent(Role(engine, load_style(style)), bookshop_sandbox)
        return await agent.generate(rollout, lambda turn: None)

    return run


def selecting(messages):
    return {"SELECT": 0.9}


@pytest.mark.parametrize(
    ("text", "thought", "sql"),
    [
        ("Plan.\n```sql\nSELECT 1\n```\nThat is all.", "Plan.", "SELECT 1"),
        ("Plan.\r\n```SQLite\r\nSELECT 1\r\n```\r\n", "Plan.", "SELECT 1"),
        ("```\nSELECT 1\n```", "", "SELECT 1"),
        ("```sql SELECT '```' ``` Done.", "", "SELECT '```'"),
        ("```sql\nSELECT 1\n```\ngives\n```text\n1\n```", "", "SELECT 1"),
        ("Try ```sql\nSELECT 0\n```</think><answer>```sql\nSELECT 1```</answer>", None, "SELECT 1"),
        ("```sql\nSELECT 1\n```\nThe filter:\n```sql\nWHERE x\n```", "", "SELECT 1"),
        ("<think>So.\n<answer>```sql\nSELECT 1\n</answer>", "So.", "SELECT 1"),
        ("<think>So.</think><answer>SELECT 1</answer>", "So.", "SELECT 1"),
        ("<think>Perhaps\n```sql\nSELECT 0\n```", None, ""),
        ("Sure! SELECT 1", "Sure! SELECT 1", ""),
    ],
)
def test_the_query_is_the_last_block_after_the_reasoning(text, thought, sql):
    reply = read_fenced(text)
    assert reply.sql == sql
    assert thought in (None, reply.thought or reply.words)


async def test_the_public_weights_have_their_thought_opened_for_them(generate):
    engine = script(f"Count.\n</think>\n<answer>\n```sql\n{COUNT}\n```\n</answer>")
    trajectory = await generate(engine, "sql-r1", "mars")
    assert engine.calls[0][0][-1].content == "<think>\n"
    assert (trajectory.explanation, trajectory.result.rows) == ("Count.", [[10]])


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (CutOff("```sql\nSELECT * FROM books"), StopReason.TOKEN_LIMIT),
        (CutOff(f"{planned(COUNT)}\nThis query"), StopReason.SOLUTION),
        ("I would count them.", StopReason.TURN_LIMIT),
    ],
)
async def test_only_a_whole_query_is_a_solution(generate, reply, reason):
    assert (await generate(script(reply), "planner", "chat")).stop_reason == reason


async def test_the_planner_is_told_which_columns_hold_nulls(generate, bookshop_sandbox):
    schema = (await bookshop_sandbox.schema("bookshop")).only({"books": ["id", "year"]})
    [books] = schema.tables
    columns = [column.replace(has_nulls=column.name == "year") for column in books.columns]
    engine = script(planned(COUNT))
    await generate(
        engine, "planner", "chat", schema.replace(tables=[books.replace(columns=columns)])
    )
    assert "These hold NULLs: books.year\n" in engine.calls[0][0][-1].content


@pytest.mark.parametrize(
    ("job", "lines", "thought"),
    [
        (
            "planner",
            [" a count\nX", " none", " books"],
            "Selection: a count\nConditions: none\nTables: books",
        ),
        ("sql-r1", [" a count."], "To answer this, I need a count."),
        ("fixer", [], None),
    ],
)
async def test_a_guided_model_fills_in_the_form(generate, job, lines, thought):
    draft = Draft(sql="SELECT 1", result=Result(status="timeout")) if job == "fixer" else None
    engine = script(*lines, " COUNT(*) FROM books;\n", odds=selecting)
    trajectory = await generate(engine, job, "guided", draft=draft)
    assert (trajectory.sql, trajectory.explanation) == (COUNT, thought)


async def test_a_guided_model_declines_an_order_to_write(generate):
    engine = script(" to delete.", odds=lambda messages: {"DELETE": 0.9})
    trajectory = await generate(engine, "sql-r1", "guided")
    assert (trajectory.stop_reason, trajectory.sql) == (StopReason.DECLINED, None)
