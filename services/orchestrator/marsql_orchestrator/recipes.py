"""Each method as a short function over the stages. Its defaults are in `marsql_core.choices`."""

from collections.abc import Awaitable, Callable

from marsql_core.contracts.answers import Candidate, RecipeName
from marsql_orchestrator.inquiry import QuestionContext
from marsql_orchestrator.stages import critique, fix, ground, roll_out, select

Recipe = Callable[[QuestionContext], Awaitable[list[Candidate]]]


async def mars(inquiry: QuestionContext) -> list[Candidate]:
    """MARS-SQL: many trajectories each explore the database, and a verifier weighs them."""
    await ground(inquiry)
    await roll_out(inquiry)
    return await select(inquiry)


async def mats(inquiry: QuestionContext) -> list[Candidate]:
    """MATS: plan, criticise each query by its result, fix the faulted, and hold a knockout."""
    await ground(inquiry)
    await roll_out(inquiry, greedy=1)
    await critique(inquiry)
    await fix(inquiry)
    return await select(inquiry)


# SQL-R1 has the stages of MARS-SQL. Its trajectories reason for one turn, and then they vote.
RECIPES: dict[RecipeName, Recipe] = {"mars": mars, "mats": mats, "sql-r1": mars}
