"""What the guard knows of Trino."""

from marsql_sandbox.databases.trino.vocabulary import FUNCTIONS
from marsql_sandbox.worker.guard.base import Guard, Macros, any_of
from marsql_sandbox.worker.guard.failures import not_read_only
from marsql_sandbox.worker.guard.layout import NAME, phrases
from marsql_sandbox.worker.guard.tokens import Token


class TrinoGuard(Guard):
    unsafe_functions = any_of("query raw_query native_query procedure execute")
    functions = FUNCTIONS
    quoted_builtins = True
    before_parenthesis = (r"tablesample (?P<it>(?:bernoulli|system) )",)
    types = None
    has_row_values = False
    names_columns_by_text = False
    has_struct_fields = True

    def check_effects(self, sql: str, tokens: list[Token], macros: Macros) -> None:
        """A connector names its own table functions, so none is known to be harmless."""
        if next(phrases(r"table \( ", tokens), None):
            raise not_read_only(
                "A table function, which may pass SQL to the database behind Trino,"
            )
        if next(phrases(rf"with session {NAME}[.=] ", tokens), None):
            raise not_read_only("WITH SESSION, which could lift the limits on time and scans,")
