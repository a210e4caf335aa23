"""All that a plug-in needs to import. The manual's Extend section has one of each kind."""

from marsql_core.contracts.answers import Candidate, Trajectory, Turn
from marsql_core.contracts.data import Tokens
from marsql_core.contracts.errors import ContextFull, EngineUnavailable, InputError
from marsql_core.contracts.models import ModelInfo
from marsql_core.contracts.ports import Task
from marsql_core.contracts.results import Result
from marsql_core.engines.port import Completion, Engine, Message, NextWords, Sampling, first_stop
from marsql_core.methods.recipe import Recipe, Stages
from marsql_core.selection.decision import Decision
from marsql_core.selection.selectors import Group, Selector, has_rows
from marsql_core.selection.tournament import PickBest
from marsql_core.settings.sections import EngineSettings
from marsql_trainer.rewards import FinishedEpisode

__all__ = [
    "Candidate",
    "Completion",
    "ContextFull",
    "Decision",
    "Engine",
    "EngineSettings",
    "EngineUnavailable",
    "FinishedEpisode",
    "Group",
    "InputError",
    "Message",
    "ModelInfo",
    "NextWords",
    "PickBest",
    "Recipe",
    "Result",
    "Sampling",
    "Selector",
    "Stages",
    "Task",
    "Tokens",
    "Trajectory",
    "Turn",
    "first_stop",
    "has_rows",
]
