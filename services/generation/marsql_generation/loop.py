"""MARS-SQL's loop: think, run SQL, observe, revise."""

from collections.abc import Awaitable, Callable

from marsql_core.engines.port import Sampling
from marsql_generation.episode import Episode, Explore, Finish, Step
from marsql_generation.policy import Policy
from marsql_generation.query_runner import QueryRunner

SAMPLING = Sampling(max_tokens=1024, temperature=0.8, top_p=0.7, top_k=50)

TakeTurn = Callable[[Episode, Policy, QueryRunner], Awaitable[Step]]


async def take_turn(episode: Episode, policy: Policy, runner: QueryRunner) -> Step:
    step = episode.read(await policy.complete(episode.conversation(), episode.stops))
    if isinstance(step, Explore):
        episode.observe(await runner.explore(step.sql))
    return step


async def explore(
    episode: Episode,
    policy: Policy,
    runner: QueryRunner,
    take: TakeTurn,
    report: Callable[[], None],
) -> Finish:
    """Take turns until a solution stands. One that seems mistaken may be sent back."""
    doubted: Finish | None = None
    while True:
        if isinstance(step := await take(episode, policy, runner), Finish):
            sql = step.sql if episode.may_reconsider else None
            if not (sql and (objection := await runner.objection(sql))):
                # A solution that ran and was only doubted is better than none that runs.
                return doubted if doubted and not await runner.runs(step.sql) else step
            doubted = step if await runner.runs(sql) else doubted
            episode.observe(objection)
        report()
