"""SQLite."""

from typing import TYPE_CHECKING

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.kind import DatabaseKind

if TYPE_CHECKING:
    from marsql_sandbox.databases.connection import DatabaseConnection

_RESERVED = "autoincrement deferrable isnull nothing raise"


class Sqlite(DatabaseKind):
    title = "SQLite"
    sqlglot = "sqlite"
    reserved_words = DatabaseKind.reserved_words | word_set(_RESERVED)
    character_function = "char"
    quoted_name_may_be_text = True
    connection: "type[DatabaseConnection] | str" = f"{__name__}.connection:SqliteConnection"
    guard_class = f"{__name__}.guard:SqliteGuard"
    suffixes: tuple[str, ...] = (".sqlite", ".sqlite3", ".db")
    opens_instantly = True
    rechecks_rules = True


SQLITE = Sqlite()
