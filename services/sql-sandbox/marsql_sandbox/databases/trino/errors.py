"""What Trino's errors mean."""

import re

from trino.exceptions import TrinoQueryError

from marsql_sandbox.databases.trino.cost import ADVICE, CODE
from marsql_sandbox.worker.guard.failures import several_statements
from marsql_sandbox.worker.wire import OutOfTime, QueryFailure, Unreadable

LONGEST_MESSAGE = 400

_MISTAKES = {
    "SYNTAX_ERROR": "syntax_error",
    "TABLE_NOT_FOUND": "unknown_table",
    "SCHEMA_NOT_FOUND": "unknown_table",
    "CATALOG_NOT_FOUND": "unknown_table",
    "MISSING_SCHEMA_NAME": "unknown_table",
    "MISSING_CATALOG_NAME": "unknown_table",
    "COLUMN_NOT_FOUND": "unknown_column",
    "FUNCTION_NOT_FOUND": "unknown_function",
    "AMBIGUOUS_NAME": "ambiguous_column",
}
_OUTAGES = re.compile(
    "SERVER_S(TARTING_UP|HUTTING_DOWN)|NO_NODES_AVAILABLE|QUERY_QUEUE_FULL|ADMINISTRATIVELY_.*"
    "|USER_CANCELED|REMOTE_(HOST_GONE|TASK_.*)|TOO_MANY_REQUESTS_FAILED|.*METASTORE_ERROR"
    "|GENERIC_INSUFFICIENT_RESOURCES|CLUSTER_OUT_OF_MEMORY"
)
_TEXT_FOR_A_DATE = re.compile(r"\b(date|timestamp)\b.*\bvarchar|\bvarchar.*\b(date|timestamp)\b")


def meaning(error: TrinoQueryError) -> Exception:
    # What follows is a list of hundreds of tokens or signatures.
    message = re.split(r"\.? Expect(?:ing|ed): ", error.message)[0][:LONGEST_MESSAGE]
    name = error.error_name or ""
    if name == "EXCEEDED_TIME_LIMIT":
        return OutOfTime()
    if _OUTAGES.fullmatch(name):
        return Unreadable(f"the query was interrupted ({message})")
    if name == "EXCEEDED_SCAN_LIMIT":
        return QueryFailure("too_large", CODE, f"The query was stopped at max_scan_bytes. {ADVICE}")
    if name == "PERMISSION_DENIED":
        return QueryFailure("refused", "permission_denied", message)
    if re.fullmatch(r"EXCEEDED_\w+_MEMORY_LIMIT|PAGE_TOO_LARGE", name):
        return QueryFailure("too_large", "out_of_memory", message)
    if name == "SYNTAX_ERROR" and "input ';'" in message:
        return several_statements()
    if name == "TYPE_MISMATCH" and _TEXT_FOR_A_DATE.search(message):
        message += (
            ". Write a date as DATE '2020-01-31', and a time as TIMESTAMP '2020-01-31 09:00'."
        )
    return QueryFailure("error", _MISTAKES.get(name, "query_failed"), message)
