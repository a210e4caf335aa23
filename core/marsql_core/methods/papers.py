"""The three published methods. `pyproject.toml` registers them.

A guided model is no judge of tables or of queries, so the ranker and `fit` stand in for it.
"""

from marsql_core.methods.recipe import Recipe, Stages
from marsql_core.selection.decision import Decision


async def sample_and_select(stages: Stages) -> Decision:
    await stages.ground()
    await stages.generate()
    return await stages.select()


async def plan_and_revise(stages: Stages) -> Decision:
    await stages.ground()
    await stages.generate(greedy=1)
    await stages.critique()
    await stages.fix()
    return await stages.select()


MARS = Recipe(
    sample_and_select,
    writer="generation",
    trajectories=16,
    grounder="agent",
    selector="weighted",
    when_guided={"grounder": "ranker", "selector": "fit"},
    when_conversational={"grounder": "ranker"},
    reward="mars",
)
"""MARS-SQL: many trajectories each explore the database, and a verifier weighs them."""

MATS = Recipe(
    plan_and_revise,
    writer="planner",
    revisers=("critic", "fixer"),
    trajectories=10,
    grounder="ranker",
    selector="tournament",
    when_guided={"selector": "fit"},
)
"""MATS: plan, criticise each query by its result, fix the faulted, and hold a knockout."""

SQL_R1 = Recipe(
    sample_and_select,
    writer="sql-r1",
    trajectories=8,
    grounder="none",
    selector="vote",
    reward="sql-r1",
    grpo={"learning_rate": 3e-7, "rollouts": 8, "kl": 0.001, "temperature": 1.1, "top_p": 1},
)
"""SQL-R1: each trajectory reasons for one turn over the whole schema, and then they vote."""
