"""A question made ready for training, and what a model is taught from one."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from marsql_core.contracts.answers import Trajectory
from marsql_core.contracts.data import Data
from marsql_core.contracts.ports import Rollout
from marsql_core.contracts.schema import Schema
from marsql_core.engines.embedded.tokenizer import Tokenizer
from marsql_core.engines.port import Message


class TrainingProblem(Data):
    id: str
    rollout: Rollout
    """All that the model is shown. For grounding, its schema is the one table to be judged."""
    sql: str
    """The gold query."""
    fingerprint: str
    """Of the gold query's result."""
    columns: dict[str, list[str]]
    """Those that the gold query needs."""

    @property
    def database(self) -> str:
        return self.rollout.task.database

    def reached_by(self, trajectory: Trajectory) -> bool:
        return trajectory.result is not None and trajectory.result.fingerprint == self.fingerprint

    def solved_by(self, trajectory: Trajectory) -> bool:
        """The model earns nothing for what a repair did."""
        return self.reached_by(trajectory) and not trajectory.repairs


def covers(schema: Schema, columns: Mapping[str, Collection[str]]) -> bool:
    shown = schema.column_names()
    return all({*names} <= {*shown.get(table, ())} for table, names in columns.items())


class RenderedDemonstration(Data):
    """The loss is on the completion alone."""

    prompt: str
    completion: str


@dataclass(frozen=True)
class Demonstration:
    """What to reply to a conversation, which may end in a message that is already begun."""

    messages: list[Message]
    reply: str
    ends: bool = True
    """The model ends its message here; otherwise a stop string does, or nothing more is read."""

    def rendered(self, tokenizer: Tokenizer) -> RenderedDemonstration:
        ending = tokenizer.end_text if self.ends else ""
        return RenderedDemonstration(
            prompt=tokenizer.render(self.messages), completion=self.reply + ending
        )
