"""Every recipe on every engine, with a repair and a fix in its dialect."""

import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql_core.contracts.answers import Question
from tests.scripted import planned, solution

MISSPELT = "SELECT x FROM ts WHERE id = 2"


@pytest.mark.parametrize(
    ("recipe", "reply"),
    [("mars", solution(MISSPELT)), ("sql-r1", planned(MISSPELT)), ("mats", planned("SELECT nope"))],
)
async def test_a_recipe_answers(engine, shop, cast, recipe, reply):
    cast.stage([reply], fixer=lambda sql: planned(MISSPELT))
    async with Assembly(configure(engine_url=cast.url, recipe=recipe, trajectories=2)) as assembly:
        assembly.sandbox = shop
        answer = await assembly.pipeline.ask(Question(database="db", question="Which x has id 2?"))
    assert (answer.result.rows, answer.warnings[-1].code) == ([["pear"]], "repaired")
