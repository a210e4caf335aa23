"""What the guard knows of PostgreSQL."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import dropwhile, pairwise
from operator import attrgetter

from sqlglot import exp

from marsql_sandbox.databases.postgresql import notation, vocabulary
from marsql_sandbox.databases.postgresql.grouping import grouping_edits
from marsql_sandbox.databases.postgresql.tokens import (
    PostgresLexing,
    nested_comment_end,
    with_plain_names,
)
from marsql_sandbox.worker.guard.base import Macros
from marsql_sandbox.worker.guard.edits import Edit, VisibleTable
from marsql_sandbox.worker.guard.failures import not_read_only, restricted
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.guard.syntax import KEYWORDS
from marsql_sandbox.worker.guard.tokens import Token, uncommented
from marsql_sandbox.worker.guard.types import is_guarded_table

# Each release adds to PostgreSQL's own functions, so those are admitted by name.
_UNLISTED = re.compile(
    r"pg_(?!sleep|typeof$|size_|.*_size$|get_|.*_is_visible$|backend_pid$|collation_for$|has_role$"
    r"|input_|is_in_recovery$|encoding_to_char$|client_encoding$|postmaster_start_time$|partition_"
    r"|stat_get_|conf_load_time$|column_compression$|blocking_pids$|(indexam|index|index_column)_has_"
    r"|last_xact_replay_timestamp$|describe_object$|identify_object$|options_to_table$)"
)
_VIEWS_OF_FILES = {"pg_file_settings", "pg_hba_file_rules", "pg_ident_file_mappings"}
# As PostgreSQL cuts them: only an operator with one of the first characters can end in + or -.
_OPERATOR = re.compile(r"[-+*/<>=]*[~!@#%^&|?][-+*/<>=~!@#%^&|?]*|[-+*/<>=]*[*/<>=]")
_CATALOGUE_TYPES = re.compile(
    r"_*(reg(class|collation|dictionary|namespace|oper|operator|proc|procedure|role|type)|aclitem)"
)


class PostgresGuard(PostgresLexing):
    unsafe_functions = vocabulary.UNSAFE_FUNCTIONS
    functions = table_functions = vocabulary.FUNCTIONS
    builtin_namespace = "pg_catalog"
    before_parenthesis = (
        r"(?:operator|placing|variadic) ",
        r"fetch (?P<it>(?:first|next) )",
        r"(?:(?:day|hour|minute) to|interval|') (?P<it>second )",
        r": : (?P<it>\w+ )",
    )
    types = vocabulary.TYPES
    extension_types = vocabulary.EXTENSION_TYPES
    system_columns = notation.SYSTEM_COLUMNS
    names_columns_by_text = False
    converts_strings = True
    # Through any other subquery, the planner tries the query's tests on the table's statistics.
    row_fence = "UNION ALL SELECT {columns} FROM {table} WHERE false OFFSET 0"

    def token_end(self, sql: str, found: re.Match[str]) -> int:
        return nested_comment_end(sql, found.start()) if found[0].startswith("/*") else found.end()

    def check_comment(self, text: str) -> None:
        if text.startswith("--"):
            super().check_comment(text)

    def respelled(self, sql: str) -> str:
        return with_plain_names(sql, self)

    def is_unsafe_call(self, name: str) -> bool:
        return bool(_UNLISTED.match(name)) or super().is_unsafe_call(name)

    def check_effects(self, sql: str, tokens: list[Token], macros: Macros) -> None:
        if any(token.name in _VIEWS_OF_FILES for token in tokens):
            raise not_read_only("Reading a file")
        after_dots = (token for before, token in pairwise(tokens) if before.bare == ".")
        unsafe = [token for token in after_dots if self.unsafe_functions.fullmatch(token.name)]
        if unsafe and (name := notation.possible_call(unsafe, sql, tokens, self)):
            raise not_read_only(f"A dot before {name.text}, which may call {name.name}(),")

    def rewordings(self, tokens: list[Token], access: Access) -> Iterator[Edit]:
        return notation.field_edits(tokens, access)

    def check_access(self, query: ParsedQuery) -> None:
        _check_row_types(query)
        _check_operators(query)
        for dot in query.nodes(exp.Dot):
            is_field = not isinstance(dot.expression, exp.Func | exp.Star)
            if is_field and not notation.is_harmless(dot.name, query.access):
                raise restricted(f"The field or function .{dot.name}")

    def check_column(self, query: ParsedQuery, column: exp.Column) -> None:
        if column.table:
            notation.check_qualified(query, column)

    def stand_in_edits(
        self, query: ParsedQuery, table: exp.Table, new: VisibleTable
    ) -> Iterator[Edit]:
        """ONLY and TABLESAMPLE go inside, with the stored table."""
        if table.args.get("only"):
            only = query.tokens[bisect_left(query.tokens, new.start, key=attrgetter("start")) - 1]
            new = new._replace(start=only.start, table=f"ONLY {new.table}")
        if table.args.get("sample"):
            if isinstance(target := query.target(table), Relation) and target.condition:
                raise restricted("TABLESAMPLE on a table with a row rule")
            opening, closing = _sample_span(query.tokens, new.end)
            yield Edit(new.start, opening, f" (SELECT {new.columns} FROM {new.table} ")
            yield Edit(closing, closing, f"){new.alias} {query.sql[new.end : opening]} ")
        else:
            yield from super().stand_in_edits(query, table, new)

    def more_edits(self, query: ParsedQuery) -> Iterator[Edit]:
        return grouping_edits(query)


def _check_row_types(query: ParsedQuery) -> None:
    """Every table is also a type, and some types look names up in the catalogue."""
    # sqlglot takes other engines' types, such as `image`, for built in, and keeps no spelling.
    names = {name.meta.get("start") for name in query.nodes(exp.Identifier)}
    for before, token, after in query.neighbours():
        is_declared = token.start not in names and after.bare in (")", ",", "[", "array")
        is_type = before.bare == ":" or is_declared or after.kind == "string"
        is_builtin = token.bare in KEYWORDS or token.bare in vocabulary.TYPES
        is_row_type = is_type and not is_builtin and is_guarded_table(query, token.name)
        if is_row_type or _CATALOGUE_TYPES.fullmatch(token.name):
            raise restricted(f"The type {token.text}")


def _check_operators(query: ParsedQuery) -> None:
    """An operator of the user's own calls a function."""
    symbols = [token for token in query.tokens if token.kind == "symbol"]
    for operator in _OPERATOR.findall(uncommented(query.sql, symbols)):
        if operator not in vocabulary.OPERATORS:
            raise restricted(f"The operator {operator}")


def _sample_span(tokens: list[Token], after: int) -> tuple[int, int]:
    """Where the next `TABLESAMPLE method (...) [REPEATABLE (...)]` starts and ends."""
    clause = list(dropwhile(lambda t: t.start < after or t.bare != "tablesample", tokens))
    depth = 0
    for token, following in pairwise(clause):
        depth += (token.bare == "(") - (token.bare == ")")
        if token.bare == ")" and not depth and following.bare != "repeatable":
            return clause[0].start, token.end
    if not clause:
        raise restricted("This way of sampling")
    return clause[0].start, clause[-1].end
