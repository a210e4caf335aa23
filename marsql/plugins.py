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
from marsql_sandbox.databases.connection import DatabaseConnection
from marsql_sandbox.databases.dbapi import DbApiConnection
from marsql_sandbox.databases.kind import DatabaseKind
from marsql_sandbox.databases.sqlite import Sqlite
from marsql_sandbox.databases.sqlite.connection import InMemorySqlite
from marsql_sandbox.worker.catalogue import CatalogueQueries
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.wire import DataSource, OutOfTime, QueryFailure, Survey, Unreadable
from marsql_trainer.rewards import FinishedEpisode

__all__ = [
    "Candidate",
    "CatalogueQueries",
    "Completion",
    "ContextFull",
    "DataSource",
    "DatabaseConnection",
    "DatabaseKind",
    "DbApiConnection",
    "Decision",
    "Engine",
    "EngineSettings",
    "EngineUnavailable",
    "FinishedEpisode",
    "Group",
    "Guard",
    "InMemorySqlite",
    "InputError",
    "Message",
    "ModelInfo",
    "NextWords",
    "OutOfTime",
    "PickBest",
    "QueryFailure",
    "Recipe",
    "Result",
    "Sampling",
    "Selector",
    "Sqlite",
    "Stages",
    "Survey",
    "Task",
    "Tokens",
    "Trajectory",
    "Turn",
    "Unreadable",
    "first_stop",
    "has_rows",
]
