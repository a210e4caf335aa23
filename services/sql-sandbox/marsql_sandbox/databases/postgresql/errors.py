"""What PostgreSQL's errors mean."""

import re

import psycopg

from marsql_sandbox.worker.guard.failures import not_a_read, several_statements
from marsql_sandbox.worker.server import locked
from marsql_sandbox.worker.wire import QueryFailure, Unreadable

_MISTAKES = {
    "42601": "syntax_error",
    "42P01": "unknown_table",
    "3F000": "unknown_table",
    "42703": "unknown_column",
    "42702": "ambiguous_column",
}
_FULL = re.compile("too many (clients|connections)|connection slots are reserved")


def is_full(error: Exception) -> bool:
    """This is 53300, but of a failure to connect libpq passes on only the message."""
    return bool(_FULL.search(str(error)))


def meaning(error: psycopg.Error, lost: bool) -> Exception:
    # The server's hint is left out: it can name a column that the access rules hide.
    message = error.diag.message_primary or str(error).partition("\n")[0]
    match error.sqlstate:
        case None if "memory" in str(error):
            return MemoryError()
        case _ if lost:
            return Unreadable(f"the connection was lost ({message})")
        case "55P03" | "40P01":
            return locked()
        # Cancelled by someone else, in conflict with a standby's recovery, or damaged.
        case "57014" | "40001" | "58030" | "XX001" | "XX002":
            return Unreadable(message)
        case "25006":
            return not_a_read(message)
        case "42501":
            return QueryFailure("refused", "permission_denied", message)
        case "42601" if error.diag.source_function == "exec_parse_message":
            return several_statements()
        # A missing operator has the same code.
        case "42883" if error.diag.source_function != "op_error":
            return QueryFailure("error", "unknown_function", message)
        case "54000":
            return QueryFailure("too_large", "value_too_large", message)
        case "53100" | "53200" | "53400":
            return QueryFailure("too_large", "out_of_memory", message)
    return QueryFailure("error", _MISTAKES.get(error.sqlstate or "", "query_failed"), message)
