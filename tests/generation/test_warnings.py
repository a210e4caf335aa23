"""A solution that runs with a warning goes back to the model."""

from marsql_core.contracts.ports import Rollout, Task
from marsql_core.prompting.roles import Role
from marsql_core.prompting.styles import load_style
from marsql_generation.agent import GenerationAgent
from tests.scripted import ScriptedEngine, in_order, solution

TYPO, MENDED = 'SELECT "titel" FROM books', "SELECT title FROM books"


async def generate(sandbox, *replies):
    rollout = Rollout(
        task=Task(database="bookshop", question="Which books are there?"),
        grounded_schema=await sandbox.schema("bookshop"),
        number=0,
        seed=0,
        max_turns=5,
    )
    role = Role(ScriptedEngine(in_order(*map(solution, replies))), load_style("chat"))
    return await GenerationAgent(role, sandbox).generate(rollout, lambda turn: None)


async def test_the_model_is_told_once_of_a_name_that_was_taken_for_text(bookshop_sandbox):
    trajectory = await generate(bookshop_sandbox, TYPO, MENDED)
    assert trajectory.turns[0].observation.count('the nearest column is "title"') == 1
    assert (trajectory.sql, trajectory.result.warnings) == (MENDED, [])


async def test_a_solution_that_it_stands_by_keeps_the_warning(bookshop_sandbox):
    trajectory = await generate(bookshop_sandbox, TYPO, TYPO)
    assert [warning.code for warning in trajectory.result.warnings] == ["name_taken_for_text"]
