"""How a model is taken through a trajectory: as in the papers, or guided. This chooses."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from marsql_core.contracts.answers import StopReason
from marsql_core.contracts.ports import Rollout
from marsql_core.engines.port import Sampling
from marsql_core.prompting.prompts import Prompts
from marsql_core.prompting.styles import Style
from marsql_generation import loop, single_turn
from marsql_generation.episode import Episode
from marsql_generation.guided import episode as guided_episode
from marsql_generation.guided import single_turn as guided_turn
from marsql_generation.policy import Policy
from marsql_generation.single_turn import SingleTurn


@dataclass(frozen=True)
class Driver:
    """The defaults are the papers'."""

    begin_episode: Callable[[Prompts, Rollout], Episode] = Episode
    take_turn: loop.TakeTurn = loop.take_turn
    episode_sampling: Sampling = loop.SAMPLING
    begin_single_turn: Callable[[Prompts, Rollout, Mapping[str, Any]], SingleTurn] = (
        single_turn.begin
    )
    write: Callable[[SingleTurn, Policy], Awaitable[StopReason | None]] = single_turn.write
    bridges: bool = True
    """A repair may lead a faulty join through a further table."""


_GUIDED = Driver(
    guided_episode.begin,
    guided_episode.take_turn,
    guided_episode.SAMPLING,
    guided_turn.begin,
    guided_turn.write,
    bridges=False,  # `fit` was tuned on such a model's queries as they are repaired without them
)


def driver_for(style: Style) -> Driver:
    return _GUIDED if style.guided else Driver()
