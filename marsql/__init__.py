"""Ask a database a question, and get SQL that has been run and checked."""

from marsql.api import Client, Connection, connect
from marsql_core.contracts.answers import Answer
from marsql_core.contracts.errors import InputError, MarsqlError, Unavailable
from marsql_core.contracts.results import Result

__all__ = [
    "Answer",
    "Client",
    "Connection",
    "InputError",
    "MarsqlError",
    "Result",
    "Unavailable",
    "connect",
]
