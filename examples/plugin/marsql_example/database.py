"""A kind of database: a `.sql` file, as `sqlite3 shop.db .dump` writes one.

    marsql ask shop.sql "How many orders are there?"

It is loaded into SQLite, so it inherits that dialect and its guard. For another engine, subclass
`DatabaseKind` and `DbApiConnection` instead.
"""

import sqlite3
from pathlib import Path

from marsql.plugins import InMemorySqlite, Sqlite


class DumpConnection(InMemorySqlite):
    def load(self, path: Path, db: sqlite3.Connection) -> None:
        db.executescript(path.read_text("utf-8-sig"))


class SqlDump(Sqlite):
    suffixes = (".sql",)
    connection = DumpConnection


SQL_DUMP = SqlDump()
