"""What may run on SQLite: one statement that only reads."""

import re
import sqlite3

from marsql_sandbox.worker.guard.failures import no_statement, not_read_only, several_statements

_COMMENT_OR_QUOTED = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?(?:\*/|\Z) ) | '[^']*'? | "[^"]*"? | `[^`]*`? | \[[^]]*]?""",
    re.DOTALL | re.VERBOSE,
)
_STATEMENT = re.compile(r"(?=[^;\s\ufeff])(?P<verb>\w*)[^;]*")
_CHANGING_VERBS = re.compile(
    "ALTER|ANALYZE|ATTACH|BEGIN|COMMIT|CREATE|DELETE|DETACH|DROP|END|INSERT|REINDEX|RELEASE"
    "|REPLACE|ROLLBACK|SAVEPOINT|UPDATE|VACUUM"
)

_READING_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_RECURSIVE}
_UNSAFE_FUNCTIONS = {"load_extension", "fts3_tokenizer", "optimize"}
_DESCRIBING_PRAGMAS = {
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "table_info",
    "table_list",
    "table_xinfo",
}
# These read when they are given no value. Full-text tables ask for the first two themselves.
_BARE_PRAGMAS = {"data_version", "page_size", "schema_version", "user_version"}


def blank(sql: str) -> str:
    """The text at its own offsets, with nothing left inside comments and quotes."""
    return _COMMENT_OR_QUOTED.sub(lambda m: (" " if m["comment"] else "'") * len(m[0]), sql)


def admit(sql: str, explain: bool) -> str:
    """The statement to prepare, without the semicolons and comments around it.

    The authorizer is the guard. The verb is looked at only because SQLite never asks about a
    write that has nothing to do or names a missing table, and those are refusals too.
    """
    statements = _STATEMENT.finditer(blank(sql))
    first = next(statements, None)
    if first is None:
        raise no_statement()
    if next(statements, None):
        raise several_statements()
    verb = first["verb"].upper()
    if _CHANGING_VERBS.fullmatch(verb):
        raise not_read_only(verb)
    statement = sql[first.start() : first.start() + len(first[0].rstrip())]
    return f"EXPLAIN QUERY PLAN {statement}" if explain and verb != "EXPLAIN" else statement


class Authorizer:
    """Denies whatever is not known to be a read, and remembers what it denied."""

    denied: str | None = None

    def __call__(self, action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action in _READING_ACTIONS:
            return sqlite3.SQLITE_OK
        if action == sqlite3.SQLITE_FUNCTION:
            return self._allow_if(second not in _UNSAFE_FUNCTIONS, f"{second}()")
        if action == sqlite3.SQLITE_PRAGMA:
            name = str(first).lower()
            reads = name in _DESCRIBING_PRAGMAS or (name in _BARE_PRAGMAS and second is None)
            return self._allow_if(reads, f"This use of PRAGMA {name}")
        if action == sqlite3.SQLITE_UPDATE and first == "sqlite_master":
            # The first use of json_each and its like compiles this update, and never runs it.
            return sqlite3.SQLITE_IGNORE
        return self._allow_if(False, "This statement")

    def _allow_if(self, allowed: bool, what: str) -> int:
        if allowed:
            return sqlite3.SQLITE_OK
        self.denied = what
        return sqlite3.SQLITE_DENY
