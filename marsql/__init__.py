"""Ask a database a question, and get SQL that has been run and checked."""

from marsql.api import Client, Connection, connect
from marsql_core.answers import Answer
from marsql_core.errors import InputError, MarsqlError, Unavailable
from marsql_core.results import Result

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
