"""The ways in which the guard says no."""

from marsql_sandbox.worker.wire import QueryFailure


def not_a_read(cause: str = "This statement is not allowed") -> QueryFailure:
    return QueryFailure("refused", "not_read_only", f"{cause}: queries may only read.")


def not_read_only(what: str) -> QueryFailure:
    return not_a_read(f"{what} is not allowed")


def several_statements() -> QueryFailure:
    return QueryFailure("refused", "multiple_statements", "Only one statement may run at a time.")


def no_statement() -> QueryFailure:
    return QueryFailure("error", "empty_query", "There is no SQL statement to run.")


def unclear(what: str) -> QueryFailure:
    why = "the database might not read it as the guard does"
    return QueryFailure("refused", "not_read_only", f"{what} is not allowed: {why}.")


def restricted(what: str) -> QueryFailure:
    return QueryFailure("refused", "access_denied", f"{what} is not allowed by the access rules.")


def bad_syntax(message: str) -> QueryFailure:
    return QueryFailure("error", "syntax_error", message)
