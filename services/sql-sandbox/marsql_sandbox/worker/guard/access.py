"""A query under access rules: refused, or rewritten to read only what is visible."""

from sqlglot import exp

from marsql_sandbox.worker.guard.columns import check_columns
from marsql_sandbox.worker.guard.detours import refuse_detours
from marsql_sandbox.worker.guard.failures import not_read_only, restricted
from marsql_sandbox.worker.guard.query import Query
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.rewriting import rewrite
from marsql_sandbox.worker.guard.statements import only_statement
from marsql_sandbox.worker.guard.trees import parse
from marsql_sandbox.worker.sqlite import guard as sqlite_guard

_INSPECTING_VERBS = {"desc", "describe", "explain", "pragma", "show", "summarize", "table"}


def restrict(sql: str, dialect: str, access: Access) -> str:
    """The SQL to run. A subquery of its visible columns stands in for a table with hidden ones."""
    if dialect == "sqlite":
        sql = sqlite_guard.admit(sql, explain=False)
    query = checked(sql, dialect, access)
    check_columns(query)
    return rewrite(query)


def checked(sql: str, dialect: str, access: Access, home: str = "") -> Query:
    """A query that reaches data only through the names of visible tables."""
    tokens = only_statement(sql, dialect)
    if tokens[0].bare in _INSPECTING_VERBS:
        raise restricted(tokens[0].text.upper())
    tree = parse(sql, tokens, dialect)
    if isinstance(tree, exp.DML):
        raise not_read_only(tree.key.upper())
    query = Query(sql, dialect, tokens, tree, access, home)
    refuse_detours(query)
    return query
