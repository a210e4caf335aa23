"""What the guard knows of one kind of database: how it cuts text, its words and its quirks."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import TYPE_CHECKING

from marsql_core.sql.dialect import Dialect, word_set
from marsql_sandbox.worker.guard.edits import Edit, VisibleTable, edited
from marsql_sandbox.worker.guard.failures import unclear
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.tokens import (
    BACKTICKS,
    BLOCK_COMMENT,
    DOUBLE_QUOTES,
    ESCAPING_STRING,
    PLAIN_STRING,
    Token,
    lexer,
    tokenize,
)
from marsql_sandbox.worker.guard.vocabulary import COMMON_FUNCTIONS, STANDARD_TYPES

if TYPE_CHECKING:
    from sqlglot import exp

    from marsql_sandbox.worker.guard.query import ParsedQuery
    from marsql_sandbox.worker.guard.simplifying import Simplifier

Macros = Callable[[], Collection[str]]
"""Gives the names of a database's own table macros, in lower case."""


def any_of(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns.split()), re.DOTALL)


class Guard:
    """For standard SQL. A database overrides what differs, and above all must cut text into
    strings, quoted names and comments just as its engine does.
    """

    # Cutting text into tokens.
    odd_number: re.Pattern[str] | None = None
    """A number with the word that touches it, where versions of the engine cut them otherwise."""

    # Statements.
    unsafe_functions = any_of("nextval setval load_extension")
    """Those that write, lock, signal, run other SQL or open a file."""
    show_takes_expressions = False
    joining_words: tuple[str, ...] = ()
    """In FROM, those that a table follows, beside JOIN."""
    set_operators: tuple[str, ...] = ("union", "except", "intersect")
    """Only those that no table's alias can be."""

    # Under access rules.
    functions = COMMON_FUNCTIONS
    """Those that compute from their arguments alone. Any other is refused."""
    table_functions = word_set("unnest")
    builtin_namespace: str | None = None
    quoted_builtins = False
    """A built-in function's name still means that function when it is quoted."""
    before_parenthesis: tuple[str, ...] = ()
    """Phrases, each with a word before a parenthesis that is no function's name."""
    forbidden_words = word_set("table")
    types: frozenset[str] | None = STANDARD_TYPES
    """Those that a query may name beside the visible columns'. None if no type is the user's."""
    extension_types = frozenset[str]()
    system_columns = frozenset[str]()
    dummy_table: str | None = None
    strict_quote_mark: str | None = None
    """If the usual one does not make sure that what it quotes is a name."""
    searches_tables = False
    """`notes('pear')` is the table `notes`, searched for a word."""
    on_follows_comma = False
    strings_may_be_names = False
    has_row_values = True
    """A table's name can stand for its whole row."""
    names_columns_by_text = True
    """A computed column without an alias is named by its SQL."""
    views_see_own_namespace = False
    """A view's names are bound anew for each query, and in its own namespace first."""
    unmatched_rule_advice = ""
    row_fence = f"LIMIT {2**62 - 1}"
    """Ends the subquery of a user's rows, so that the planner moves no test of the query into it.

    There, a test that fails on another user's row would tell of that row. It may use `{columns}`
    and `{table}`.
    """
    converts_strings = False
    """A string takes the type of whatever it is compared with, so any attribute can be one."""
    compares_unlike_types = False
    """With no error and no conversion: any text is greater than any number."""

    # For hints.
    has_struct_fields = False
    orders_by_output = True
    """ORDER BY prefers a column of the result to the tables' columns of that name."""
    describes_all_namespaces = False

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.lexer = self.make_lexer()

    def make_lexer(self) -> re.Pattern[str]:
        string = ESCAPING_STRING if self.dialect.backslash_escapes else PLAIN_STRING
        quoted = BACKTICKS if self.dialect.quote_mark == "`" else DOUBLE_QUOTES
        return lexer(rf"--[^\n]* | {BLOCK_COMMENT}", string, quoted)

    def token_end(self, sql: str, found: re.Match[str]) -> int:
        return found.end()

    def check_comment(self, text: str) -> None:
        """Engines disagree on where these end."""
        if text.startswith("/*") and "/*" in text[2:]:
            raise unclear("A comment inside a comment")
        if text.startswith("--") and "\r" in text.rstrip():
            raise unclear("A carriage return inside a comment")

    def check_neighbours(self, sql: str, before: Token, token: Token) -> None:
        """Refuse two tokens that the engine may read as one."""

    def respelled(self, sql: str) -> str:
        """The text to check and run, in place of one that could not be cut into tokens."""
        return sql

    def is_explain(self, tokens: list[Token]) -> bool:
        return tokens[0].bare == "explain"

    def is_unsafe_call(self, name: str) -> bool:
        return bool(self.unsafe_functions.fullmatch(name))

    def harmless_intos(self, tokens: list[Token]) -> Collection[Token]:
        return ()

    def check_effects(self, sql: str, tokens: list[Token], macros: Macros) -> None:
        """Refuse the engine's own ways for a query to do more than read."""

    def leads_to_table(self, before: str, mark: str, after: str) -> bool:
        """Where a table is due, this word comes before it."""
        return mark in ("lateral", "only") or (mark, after) == ("rows", "from")

    def is_table_verb(self, before: str, mark: str, is_first: bool) -> bool:
        """Of a statement that names a table without FROM, and can be a subquery."""
        return mark == "table"

    def for_parser(self, tokens: list[Token]) -> list[Token]:
        """What sqlglot is shown in their place, at the same offsets."""
        return tokens

    def simplified(self, simplifier: "Simplifier", pieces: list[list[Token]]) -> list[Token] | None:
        """A plain query that reads as much, if this one is of a form that sqlglot lacks."""
        return None

    def reworded(self, sql: str, access: Access) -> str:
        """Forms that rules cannot follow, put into others that give the same result.

        This comes before any check, so what is checked is what runs.
        """
        return edited(sql, self.rewordings(tokenize(sql, self), access))

    def rewordings(self, tokens: list[Token], access: Access) -> Iterable[Edit]:
        return ()

    def sees_later_ctes(self, recursive: bool) -> bool:
        """Whether a CTE sees all the others of its WITH, and not only those before it."""
        return recursive

    def harmless_words(self, tokens: list[Token]) -> Collection[Token]:
        """Where one of the `forbidden_words` is allowed after all."""
        return ()

    def may_own_builtin(self, owner: Token, access: Access) -> bool:
        """Whether `owner.f()` is sure to call the built-in `f`."""
        return owner.bare == self.builtin_namespace

    def more_types(self, query: "ParsedQuery") -> Iterable[str]:
        """Those that the query names where sqlglot sees no type."""
        return ()

    def check_access(self, query: "ParsedQuery") -> None:
        """Refuse the engine's own ways to data that pass no table's name in a FROM clause."""

    def check_column(self, query: "ParsedQuery", column: "exp.Column") -> None:
        """Refuse a column that the engine may take for something else."""

    def stand_in_edits(
        self, query: "ParsedQuery", table: "exp.Table", new: VisibleTable
    ) -> Iterable[Edit]:
        yield Edit(new.start, new.end, f" (SELECT {new.columns} FROM {new.table}){new.alias} ")

    def more_edits(self, query: "ParsedQuery") -> Iterable[Edit]:
        """Those that keep the query's meaning once tables have stand-ins."""
        return ()
