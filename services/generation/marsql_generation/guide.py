"""Guiding a model that does not know the tags.

Each block is opened for it. It explores until a query finds rows, which is then its solution.
After one that finds none, its own probabilities choose between another query and that solution.
"""

from marsql_core.contracts.answers import StopReason
from marsql_generation.episode import Episode, Finish, Step
from marsql_generation.policy import Policy


async def guide(episode: Episode, policy: Policy) -> Step | None:
    """End the episode, or else open a query for the model to write."""
    # A model that repeats itself has nothing more to try.
    stuck = episode.repeats_itself
    ran = [turn.sql for turn in episode.turns if turn.sql and turn.status == "ok"]
    if ran and (stuck or episode.last_chance or await _accepts(episode, policy)):
        return episode.confirm(ran[-1])
    if stuck:
        return episode.confirm(episode.turns[-1].sql or "")
    episode.open_query("<solution>" if episode.last_chance else "<sql>")
    word = await policy.first_word(episode.conversation(), may_decline=not episode.turns)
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
    return await policy.choose(episode.conversation("<"), ("solution", "sql")) == "solution"
