"""The ways in which the guard says no."""

from marsql_sandbox.worker.wire import Failure


def not_read_only(what: str) -> Failure:
    return Failure("refused", "not_read_only", f"{what} is not allowed: queries may only read.")


def several_statements() -> Failure:
    return Failure("refused", "multiple_statements", "Only one statement may run at a time.")


def no_statement() -> Failure:
    return Failure("error", "empty_query", "There is no SQL statement to run.")


def unclear(what: str) -> Failure:
    why = "the database might not read it as the guard does"
    return Failure("refused", "not_read_only", f"{what} is not allowed: {why}.")


def restricted(what: str) -> Failure:
    return Failure("refused", "access_denied", f"{what} is not allowed by the access rules.")


def bad_syntax(message: str) -> Failure:
    return Failure("error", "syntax_error", message)
