"""A query under access rules: refused, or rewritten to read only what is visible."""

from collections.abc import Mapping

from sqlglot import exp

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.columns import check_columns
from marsql_sandbox.worker.guard.failures import not_read_only, restricted
from marsql_sandbox.worker.guard.indirect_reads import refuse_indirect_reads
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.rewriting import rewrite
from marsql_sandbox.worker.guard.simplifying import parse_or_simplify
from marsql_sandbox.worker.guard.statements import only_statement
from marsql_sandbox.worker.guard.tokens import Token

_INSPECTING_VERBS = {"desc", "describe", "explain", "pragma", "show", "summarize", "table"}


def restrict(
    sql: str, guard: Guard, access: Access, attributes: Mapping[str, object] | None = None
) -> str:
    """The SQL to run. A subquery of its visible columns and rows stands in for a guarded table."""
    sql = guard.reworded(sql, access)
    tokens = query_tokens(sql, guard)
    tree, types = parse_or_simplify(sql, tokens, guard)
    query = ParsedQuery(sql, guard, tokens, tree, access, "", types, attributes or {})
    check(query)
    return rewrite(query)


def query_tokens(sql: str, guard: Guard) -> list[Token]:
    tokens = only_statement(sql, guard)
    if tokens[0].bare in _INSPECTING_VERBS:
        raise restricted(tokens[0].text.upper())
    return tokens


def check(query: ParsedQuery) -> None:
    """The query must reach data only through the names of visible tables and columns."""
    if isinstance(query.tree, exp.DML):
        raise not_read_only(query.tree.key.upper())
    refuse_indirect_reads(query)
    check_columns(query)
