"""`--recipe thrifty`: four trajectories, and the rest only if those four leave doubt."""

from marsql.plugins import Decision, Recipe, Stages


async def more_if_unsure(stages: Stages) -> Decision:
    await stages.ground()
    await stages.generate(4)
    decision = await stages.select()
    if (decision.confidence or 0) >= 0.6:
        return decision
    await stages.generate()
    await stages.fix()
    return await stages.select()


THRIFTY = Recipe(more_if_unsure, revisers=("fixer",), trajectories=12, reward="brisk")
