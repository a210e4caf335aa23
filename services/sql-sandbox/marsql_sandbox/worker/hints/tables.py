"""Hints on tables that the schema does not have."""

from collections.abc import Iterator

from sqlglot import exp

from marsql_sandbox.worker.guard.query import CATALOGUE
from marsql_sandbox.worker.hints.data import Hint
from marsql_sandbox.worker.hints.scopes import Scopes
from marsql_sandbox.worker.hints.wording import nearest, series

_TABLES_NAMED = 3


def unknown_tables(scopes: Scopes, error: str) -> Iterator[Hint]:
    for node in scopes.query.tree.find_all(exp.Table, bfs=False):
        if _is_unknown(scopes, node, error):
            yield _hint(scopes, node)


def _is_unknown(scopes: Scopes, node: exp.Table, error: str) -> bool:
    if not isinstance(node.this, exp.Identifier) or scopes.query.cte(node) or scopes.table(node):
        return False
    path = ".".join(part.name for part in node.parts).lower()
    if CATALOGUE.match(path) or path == "dual":
        return False
    # A namespace that is not described may still be there, unless the database says otherwise.
    return not node.db or path in error.lower() or scopes.query.guard.describes_all_namespaces


def _hint(scopes: Scopes, node: exp.Table) -> Hint:
    absent = f"There is no table {'.'.join(map(scopes.written, node.parts))}"
    tables = scopes.tables.values()
    by_bare_name = {table.path[-1]: table for table in reversed(tables)}
    near = nearest(node.name, reversed(by_bare_name))
    owners = [t.written for t in tables if node.name.lower() in map(str.lower, t.columns)]
    if owners and not (near and near[0] == 1):
        where = series(owners, most=_TABLES_NAMED)
        return Hint("table_is_column", f"{absent}; that is a column of {where}.")
    if near:
        return Hint("similar_table", f"{absent}; the nearest is {by_bare_name[near[1]].written}.")
    listed = series([table.written for table in tables])
    return Hint("known_tables", f"{absent}; the tables are {listed}." if listed else f"{absent}.")
