"""What the errors of MySQL and MariaDB mean."""

import re

import pymysql
from pymysql.constants import ER

from marsql_sandbox.worker.guard.failures import not_a_read, several_statements
from marsql_sandbox.worker.server import locked
from marsql_sandbox.worker.wire import OutOfTime, QueryFailure, Unreadable

_READ_ONLY_TRANSACTION = 1792
_CONNECTION_KILLED = 1927
_FUNCTION_NAME_COLLISION = 1630
_MISTAKES = {
    ER.PARSE_ERROR: "syntax_error",
    ER.NO_SUCH_TABLE: "unknown_table",
    ER.BAD_TABLE_ERROR: "unknown_table",
    ER.UNKNOWN_TABLE: "unknown_table",
    ER.BAD_DB_ERROR: "unknown_table",
    ER.BAD_FIELD_ERROR: "unknown_column",
    ER.SP_DOES_NOT_EXIST: "unknown_function",
    _FUNCTION_NAME_COLLISION: "unknown_function",
    ER.NON_UNIQ_ERROR: "ambiguous_column",
}
_DENIALS = {
    ER.DBACCESS_DENIED_ERROR,
    ER.ACCESS_DENIED_ERROR,
    ER.TABLEACCESS_DENIED_ERROR,
    ER.COLUMNACCESS_DENIED_ERROR,
    ER.SPECIFIC_ACCESS_DENIED_ERROR,
}
_FULL = {ER.CON_COUNT_ERROR, ER.TOO_MANY_USER_CONNECTIONS, ER.USER_LIMIT_REACHED}


def is_full(error: Exception) -> bool:
    return isinstance(error, pymysql.Error) and error.args[0] in _FULL


def meaning(error: pymysql.Error, sql: str, lost: bool) -> Exception:
    code, message = error.args[0], str(error.args[-1])
    if lost or code in (ER.SERVER_SHUTDOWN, _CONNECTION_KILLED):
        return Unreadable(f"the connection was lost ({message or 'it is closed'})")
    if code in (ER.QUERY_TIMEOUT, ER.STATEMENT_TIMEOUT):
        return OutOfTime()
    if code in (ER.LOCK_WAIT_TIMEOUT, ER.LOCK_DEADLOCK):
        return locked()
    if code == ER.QUERY_INTERRUPTED:
        return Unreadable(message)
    if code in (_READ_ONLY_TRANSACTION, ER.UNSUPPORTED_PS, ER.OPTION_PREVENTS_STATEMENT):
        return not_a_read()
    if code in _DENIALS:
        return QueryFailure("refused", "permission_denied", message)
    # An account that may run no routine is not told whether one exists.
    if code == ER.PROCACCESS_DENIED_ERROR:
        return QueryFailure("error", "unknown_function", message)
    if code in (ER.OUTOFMEMORY, ER.OUT_OF_SORTMEMORY, ER.RECORD_FILE_FULL):
        return QueryFailure("too_large", "out_of_memory", message)
    if code == ER.PARSE_ERROR and _follows_a_semicolon(message, sql):
        return several_statements()
    return QueryFailure("error", _MISTAKES.get(code, "query_failed"), message)


def _follows_a_semicolon(message: str, sql: str) -> bool:
    """To the server, a second statement is bad syntax, which it quotes."""
    near = re.search(r"near '(.{1,40}).*' at line", message, re.DOTALL)
    return bool(near and re.search(rf";\s*{re.escape(near[1])}", sql))
