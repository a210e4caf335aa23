"""What a recipe declares, and the stages that it can call."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from marsql_core.contracts.answers import GrounderName, Trajectory
from marsql_core.contracts.jobs import Writer
from marsql_core.contracts.ports import Task
from marsql_core.registry import Registry
from marsql_core.selection.decision import Decision


class Stages(Protocol):
    """One question on its way to an answer. A stage that is down or late leaves a warning."""

    task: Task
    """The question as the agents see it. A recipe may replace it, to add to its evidence."""
    trajectories: list[Trajectory]
    """Those so far, each at the place of its number."""

    async def ground(self) -> None:
        """Narrow the schema to what the question needs."""

    async def generate(self, count: int | None = None, greedy: int = 0) -> None:
        """Run `count` more of the question's trajectories, or all that are left.

        The question's first `greedy` take the likeliest token, and the rest sample.
        """

    async def critique(self) -> None:
        """Have each query that runs criticised."""

    async def fix(self) -> None:
        """Have each query that failed or was faulted rewritten."""

    async def select(self) -> Decision:
        """Pick among the trajectories so far."""


@dataclass(frozen=True)
class Recipe:
    """A method: its stages, the roles that they call, its defaults and its reward."""

    run: Callable[[Stages], Awaitable[Decision]]
    writer: Writer = "generation"
    """Whose prompts and loop make a trajectory."""
    revisers: tuple[Literal["critic", "fixer"], ...] = ()
    """The roles of `critique` and `fix`, if it calls those, so that time is kept for them."""

    trajectories: int = 16
    grounder: GrounderName = "ranker"
    selector: str = "vote"
    when_guided: Mapping[str, Any] = field(default_factory=dict)
    """Other values of those three, for a model that must be guided through the tags."""
    when_conversational: Mapping[str, Any] = field(default_factory=dict)
    """And for a capable model that was not trained for its jobs."""

    reward: str = "mars"
    """What GRPO pays the writer by."""
    grpo: Mapping[str, Any] = field(default_factory=dict)
    """The writer's `[training]` settings, where they differ from MARS-SQL's."""


RECIPES = Registry[Recipe]("recipes", Recipe)
