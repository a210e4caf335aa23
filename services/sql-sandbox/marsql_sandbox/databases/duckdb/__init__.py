"""DuckDB."""

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.kind import DatabaseKind
from marsql_sandbox.databases.postgresql import Postgresql

_RESERVED = """
    anti asof at describe force install lambda map pivot pivot_longer pivot_wider positional qualify
    semi show summarize unpack unpivot
"""


class Duckdb(DatabaseKind):
    title = "DuckDB"
    sqlglot = "duckdb"
    reserved_words = Postgresql.reserved_words | word_set(_RESERVED)
    needs_double_quotes = True
    has_bracket_lists = True
    connection = f"{__name__}.connection:DuckdbConnection"
    guard_class = f"{__name__}.guard:DuckdbGuard"
    suffixes: tuple[str, ...] = (".duckdb", ".ddb")
    driver = extra = "duckdb"
    rechecks_rules = True


DUCKDB = Duckdb()
