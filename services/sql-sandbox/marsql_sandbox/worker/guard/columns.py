"""Which references to columns the rules turn down.

A hidden column is out of reach in any case, since its table is replaced. Refusing says why, and
keeps the name from being bound to an outer table or, on SQLite, taken for a string. A whole row, as
in `to_json(t)`, is a row of the replacement, and so needs no check.
"""

from sqlglot import exp

from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.query import ParsedQuery, enclosing_sources
from marsql_sandbox.worker.guard.relations import Relation


def check_columns(query: ParsedQuery) -> None:
    for column in query.nodes(exp.Column):
        if column.is_star:
            continue
        _check_hidden(query, column, column.table.lower())
        query.guard.check_column(query, column)
    for join in query.nodes(exp.Join):
        for name in join.args.get("using") or ():
            _check_hidden(query, name, "")


def _check_hidden(query: ParsedQuery, column: exp.Expr, qualifier: str) -> None:
    name = column.name.lower()
    if not qualifier and name in query.aliases:
        return
    for level in enclosing_sources(column):
        targets = [query.target(s) for s in level if qualifier in ("", s.alias_or_name.lower())]
        relations = [target for target in targets if isinstance(target, Relation)]
        if any(name in map(str.lower, relation.columns) for relation in relations):
            return
        has_derived = len(relations) < len(targets)
        if has_derived and (name in query.access.columns or name in query.aliases):
            return
        is_system = name in query.guard.system_columns
        if any(r.has_stand_in and (is_system or name in r.hidden) for r in relations):
            raise restricted(f"Reading {column.name}")
        if qualifier and targets:
            return
