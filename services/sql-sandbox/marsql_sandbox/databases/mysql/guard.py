"""What the guard knows of MySQL and MariaDB."""

import re
from collections.abc import Iterator
from itertools import chain

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.mysql import vocabulary
from marsql_sandbox.worker.guard.base import Guard, Macros
from marsql_sandbox.worker.guard.edits import Edit, replaced, text_of
from marsql_sandbox.worker.guard.failures import not_read_only
from marsql_sandbox.worker.guard.layout import NAME, PATH, keywords, phrases
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.tokens import (
    BACKTICKS,
    BLOCK_COMMENT,
    ESCAPING_STRING,
    Token,
    lexer,
)

_EXECUTABLE = re.compile(r"/\*M?!", re.IGNORECASE)
# MySQL reads quotes inside a hint, so one could hide the comment's end.
_LIFTING_HINT = re.compile(
    r"""/\*\+.*(?:max_execution_time|max_statement_time|set_var|resource_group|['"`])""",
    re.IGNORECASE | re.DOTALL,
)
_DESCRIBED_TABLE = rf"^desc(?:ribe)? {PATH}(?:{NAME}|' )?$"
_PLAIN_SETTING = r"@ @ (?:(?:session|global) \. )?(?:(?:system_)?time_zone|version|sql_mode) (?!\.)"
_INDEX_HINT = (
    r"(?:use|force|ignore) (?:index|key) (?:for (?:join|(?:order|group) by) )?"
    rf"\( (?:{NAME}|, )*\) "
)


class MysqlGuard(Guard):
    odd_number = re.compile(r"[\d_]*\.\d*e(?![+-]?\d)")  # it skips `1.e` whole
    unsafe_functions = vocabulary.UNSAFE_FUNCTIONS
    show_takes_expressions = True
    joining_words = ("straight_join",)
    set_operators = ("union",)
    functions = vocabulary.FUNCTIONS
    table_functions = word_set("json_table")
    before_parenthesis = (
        r"(?:bigint|distinctrow|mediumint|partition|smallint|straight_join|tinyint|varbinary) ",
        r"(?:member|') (?P<it>(?:of|columns) )",
        r"as interval (?P<it>\w+ )",
    )
    forbidden_words = word_set("table @")
    types = None
    system_columns = word_set("_rowid")
    dummy_table = "dual"
    has_row_values = False
    converts_strings = True
    unmatched_rule_advice = (
        " The server lists only what the account may read: remove what is revoked."
    )

    def make_lexer(self) -> re.Pattern[str]:
        return lexer(
            comment=rf"(?:\#|--(?=[\x00-\x20\x7f]|\Z))[^\n]* | {BLOCK_COMMENT}",
            string=ESCAPING_STRING + r""" | "(?:[^"\\]|""|\\.)*+" """,
            quoted=BACKTICKS,
        )

    def check_comment(self, text: str) -> None:
        if _EXECUTABLE.match(text):
            raise not_read_only("An executable comment")
        if _LIFTING_HINT.match(text):
            raise not_read_only("A hint that holds quotes or changes a setting")

    def is_explain(self, tokens: list[Token]) -> bool:
        """It is also spelled DESCRIBE."""
        return tokens[0].bare == "explain" or not any(phrases(_DESCRIBED_TABLE, tokens))

    def check_effects(self, sql: str, tokens: list[Token], macros: Macros) -> None:
        if "delete" in keywords(tokens):
            raise not_read_only("DELETE")
        if any(token.bare == ":=" for token in tokens):
            raise not_read_only("Setting a variable")

    def leads_to_table(self, before: str, mark: str, after: str) -> bool:
        return (mark, after) == ("lateral", "(") or (before, mark) == ("{", "oj")

    def for_parser(self, tokens: list[Token]) -> list[Token]:
        """sqlglot knows VALUES only as a function. SELECT takes the same rows, and is as long."""
        return [t._replace(text="SELECT") if t.bare == "values" else t for t in tokens]

    def rewordings(self, tokens: list[Token], access: Access) -> Iterator[Edit]:
        # A hint changes no result, but could put rows in the order of a hidden column.
        for hint in phrases(_INDEX_HINT, tokens):
            yield replaced(hint, " ")
        for default in phrases(r"\) (?P<it>from first )(?:over|respect nulls) ", tokens):
            yield replaced(default, " ")
        # MySQL 8 rejects a subquery's bare column here, and a stand-in is a subquery.
        for column in phrases(rf"json_table \( (?P<it>{PATH}), ", tokens):
            yield replaced(column, f"COALESCE({text_of(column)})")

    def harmless_words(self, tokens: list[Token]) -> set[Token]:
        return set(chain.from_iterable(phrases(_PLAIN_SETTING, tokens)))
