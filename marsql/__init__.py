"""Ask a database a question, and get SQL that has been run and checked."""

from importlib import import_module
from typing import TYPE_CHECKING

from marsql_core.contracts.answers import Answer, Progress, Started
from marsql_core.contracts.errors import InputError, MarsqlError, Unavailable
from marsql_core.contracts.results import Result
from marsql_core.contracts.users import User

__all__ = [
    "Answer",
    "Client",
    "Connection",
    "InputError",
    "MarsqlError",
    "Progress",
    "Result",
    "Started",
    "Unavailable",
    "User",
    "connect",
]

if TYPE_CHECKING:
    from marsql.api import Client, Connection, connect
else:

    def __getattr__(name: str) -> object:
        """The API imports every agent, which `marsql sql` should not wait for."""
        if name in __all__:
            return getattr(import_module("marsql.api"), name)
        if name in ("api", "assembly", "background", "configuration"):
            return import_module(f"marsql.{name}")
        raise AttributeError(f"module 'marsql' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
