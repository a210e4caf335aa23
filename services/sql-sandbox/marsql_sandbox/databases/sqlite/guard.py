"""What the guard knows of SQLite. It is asked only under access rules, and for hints."""

import re
from collections.abc import Iterator

from sqlglot import exp

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.sqlite.authorizer import admit
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.edits import Edit, replaced, text_of
from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.layout import NAME, PATH, phrases
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.guard.tokens import BACKTICKS, DOUBLE_QUOTES, PLAIN_STRING, Token, lexer
from marsql_sandbox.worker.guard.vocabulary import UNIVERSAL_FUNCTIONS

_FUNCTIONS = word_set("""
    acosh asinh atanh bm25 cosh datetime glob group_concat hex highlight if ifnull iif instr
    json json_array_length json_each json_extract json_group_array json_group_object json_insert
    json_patch json_quote json_remove json_replace json_set json_tree json_type json_valid julianday
    likelihood likely log2 match nvarchar printf quote random randomblob sinh snippet soundex
    strftime string_agg tanh text timediff total trunc typeof unhex unicode unixepoch unlikely
    zeroblob
    json_array_insert json_error_position json_pretty jsonb jsonb_array jsonb_each jsonb_extract
    jsonb_group_array jsonb_group_object jsonb_insert jsonb_object jsonb_patch jsonb_remove
    jsonb_replace jsonb_set jsonb_tree matchinfo offsets sqlite_version unistr
""")


class SqliteGuard(Guard):
    functions = UNIVERSAL_FUNCTIONS | _FUNCTIONS
    table_functions = word_set("json_each json_tree jsonb_each jsonb_tree")
    quoted_builtins = True
    forbidden_words = word_set("table $ @ : #")
    types = None
    system_columns = word_set("rowid oid _rowid_")
    strict_quote_mark = "`"
    searches_tables = True
    compares_unlike_types = True
    on_follows_comma = True
    strings_may_be_names = True
    has_row_values = False
    row_fence = "LIMIT -1 OFFSET 0"  # a subquery with only a LIMIT may be flattened
    orders_by_output = False

    def make_lexer(self) -> re.Pattern[str]:
        quoted = rf"{DOUBLE_QUOTES} | {BACKTICKS} | \[[^]]*]"
        return lexer(r"--[^\n]* | /\*.*?(?:\*/|\Z)", PLAIN_STRING, quoted)

    def check_comment(self, text: str) -> None:
        """Every version ends a comment where the lexer does."""

    def leads_to_table(self, before: str, mark: str, after: str) -> bool:
        return False

    def reworded(self, sql: str, access: Access) -> str:
        return super().reworded(admit(sql, explain=False), access)

    def rewordings(self, tokens: list[Token], access: Access) -> Iterator[Edit]:
        # A hint changes no result, but could put rows in the order of a hidden column.
        if "indexed" not in access.columns:
            for hint in phrases(rf"indexed by {NAME}|not indexed ", tokens):
                yield replaced(hint, " ")
        for table in phrases(rf"in (?P<it>{PATH})(?!\( )", tokens):
            yield replaced(table, f"(SELECT * FROM {text_of(table)})")

    def sees_later_ctes(self, recursive: bool) -> bool:
        return True

    def check_access(self, query: ParsedQuery) -> None:
        if any(token.bare == "in" and after.bare != "(" for _, token, after in query.neighbours()):
            raise restricted("IN before a table's name")

    def check_column(self, query: ParsedQuery, column: exp.Column) -> None:
        """To SQLite, a quoted name that a subquery's `*` did not pass on is a string."""
        if column.table or not column.this.args.get("quoted"):
            return
        name = column.name.lower()
        read = [target for _, target in query.tables if isinstance(target, Relation)]
        is_visible = name in query.aliases or any(name in map(str.lower, r.columns) for r in read)
        if not is_visible and any(name in relation.hidden for relation in read):
            raise restricted(f"Reading {column.name}")
