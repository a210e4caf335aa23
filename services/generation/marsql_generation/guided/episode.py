"""The episode of a model that does not know the tags.

Each block is opened for it. It explores until a query finds rows, which is then its solution.
After one that finds none, its own probabilities choose between another query and that solution.
"""

import dataclasses

from marsql_core.contracts.answers import StopReason
from marsql_core.contracts.ports import Rollout
from marsql_core.prompting.prompts import Prompts, escape
from marsql_generation import loop
from marsql_generation.episode import Episode, Explore, Finish, Step
from marsql_generation.guided import query, views
from marsql_generation.policy import Policy
from marsql_generation.query_runner import QueryRunner
from marsql_generation.replies import ParsedReply

SAMPLING = dataclasses.replace(loop.SAMPLING, max_tokens=query.MOST_TOKENS)


def begin(prompts: Prompts, rollout: Rollout) -> Episode:
    return Episode(prompts, views.shown(rollout), views.lead_in(rollout), query.STOPS)


async def take_turn(episode: Episode, policy: Policy, runner: QueryRunner) -> Step:
    step = await _open_turn(episode, policy) or await loop.take_turn(episode, policy, runner)
    result = episode.last_result
    # Asked to mend a query, a small model mostly copies it. A repair does better.
    if isinstance(step, Explore) and result and await runner.repair(step.sql, result):
        return _confirm(episode, step.sql)
    return step


async def _open_turn(episode: Episode, policy: Policy) -> Step | None:
    """End the episode, or else open a query for the model to write."""
    # A model that repeats itself has nothing more to try.
    stuck = episode.repeats_itself
    ran = [turn.sql for turn in episode.turns if turn.sql and turn.status == "ok"]
    if ran and (stuck or episode.last_chance or await _accepts(episode, policy)):
        return _confirm(episode, ran[-1])
    if stuck:
        return _confirm(episode, episode.turns[-1].sql or "")
    episode.open(("<solution>\n" if episode.last_chance else "<sql>\n") + episode.lead_in)
    word = await query.first_word(policy, episode.conversation(), may_decline=not episode.turns)
    if word is None:
        return Finish(StopReason.DECLINED)
    episode.open(word)
    return None


async def _accepts(episode: Episode, policy: Policy) -> bool:
    result = episode.last_result
    if result is None or episode.turns[-1].status != "ok":
        return False
    if not result.empty and not result.hints:
        return True
    tags = ("solution", "sql")
    return policy.draw(await policy.odds(episode.conversation("<"), tags), tags) == "solution"


def _confirm(episode: Episode, sql: str) -> Step:
    """Write a query that was already tried as the solution."""
    return episode.end_turn(ParsedReply(f"<solution>{escape(sql)}</solution>", "", "solution", sql))
