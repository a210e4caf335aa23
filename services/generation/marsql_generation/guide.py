"""Guiding a model that does not know the tags.

Each block is opened for it. It explores until a query runs, and from then on its own probabilities
choose between another query and making that one the solution.
"""

from collections.abc import Awaitable, Callable, Sequence

from marsql_core.engines.port import Message
from marsql_core.sql_text import normalise
from marsql_generation.episode import Episode, Step

Choose = Callable[[list[Message], Sequence[str]], Awaitable[str]]
"""Draws the word that follows a conversation. The first word is the default."""


async def guide(episode: Episode, choose: Choose) -> Step | None:
    """End the episode with a query that was tried, or else open one for the model to write."""
    *earlier, last = [normalise(turn.sql or "") for turn in episode.turns] or [""]
    # A model that repeats itself has nothing more to try.
    stuck = bool(last) and last in earlier
    ran = [turn.sql for turn in episode.turns if turn.sql and turn.status == "ok"]
    if ran and (stuck or episode.last_chance or await _accepts(episode, choose)):
        return episode.confirm(ran[-1])
    if stuck:
        return episode.confirm(episode.turns[-1].sql or "")
    episode.open("<solution>" if episode.last_chance else "<sql>")
    episode.open(await choose(episode.conversation(), ("SELECT", "WITH")))
    return None


async def _accepts(episode: Episode, choose: Choose) -> bool:
    if episode.turns[-1].status != "ok":
        return False
    return await choose(episode.conversation("<"), ("solution", "sql")) == "solution"
