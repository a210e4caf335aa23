"""What DuckDB's errors mean."""

import re
from pathlib import Path

import duckdb

from marsql_sandbox.worker.guard.failures import not_a_read
from marsql_sandbox.worker.wire import Locked, OutOfTime, QueryFailure, Unreadable

# An exception's class says which stage failed; only the message says how.
_MISTAKES = {
    "^Parser Error": "syntax_error",
    "Table with name|Referenced table": "unknown_table",
    "Function with name": "unknown_function",
    "Ambiguous reference": "ambiguous_column",
    "Referenced column|does not have a column named": "unknown_column",
}


def on_opening(error: duckdb.Error, path: Path) -> Exception:
    message = _first_line(error)
    if "Could not set lock" in message:
        return Locked(f"{path} is locked by another program")
    if isinstance(error, duckdb.OutOfMemoryException):
        return MemoryError()
    return Unreadable(f"{path} cannot be read ({message})")


def meaning(error: duckdb.Error, late: bool) -> Exception:
    message = _first_line(error)
    if late or isinstance(error, duckdb.InterruptException):
        return OutOfTime()
    if isinstance(error, duckdb.OutOfMemoryException) or "Out of Memory Error" in message:
        return MemoryError()
    if isinstance(error, duckdb.PermissionException):
        return QueryFailure(
            "refused", "not_read_only", "Queries may read nothing outside the database."
        )
    if "in read-only mode" in message:
        return not_a_read()
    if isinstance(error, duckdb.IOException | duckdb.FatalException):
        return Unreadable(message)
    named = (name for pattern, name in _MISTAKES.items() if re.search(pattern, message))
    return QueryFailure("error", next(named, "query_failed"), message)


def _first_line(error: duckdb.Error) -> str:
    """The other lines suggest names, which the access rules may hide."""
    return str(error).rpartition("\nError: ")[2].partition("\n")[0]
