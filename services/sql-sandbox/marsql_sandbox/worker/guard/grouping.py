"""PostgreSQL lets a query that groups by a table's primary key select its other columns.

A stand-in has no key, so those columns must join the GROUP BY, where they change no group.
"""

from sqlglot import exp

from marsql_sandbox.worker.guard.query import Query
from marsql_sandbox.worker.guard.relations import Relation


def implied_groups(
    query: Query, table: exp.Table, relation: Relation
) -> tuple[exp.Expr, list[str]] | None:
    """An item of the GROUP BY that holds the table's key, and the columns to list beside it."""
    select = table.parent_select
    group = select and select.args.get("group")
    if not (select and group and relation.key) or table.alias_column_names:
        return None

    def columns_of(node: exp.Expr) -> list[str]:
        if isinstance(node, exp.Star):
            return list(relation.columns) if node.parent is select else []
        qualifiers = ("", table.alias_or_name.lower())
        if not isinstance(node, exp.Column) or node.table.lower() not in qualifiers:
            return []
        return [c for c in relation.columns if node.is_star or c == query.meant(node.this)]

    grouped = {
        name: item for item in group.expressions for name in columns_of(_meant(select, item))
    }
    if not grouped.keys() >= set(relation.key):
        return None
    # Only those that need it, since a type such as json cannot be grouped.
    clauses = [*select.expressions, *filter(None, map(select.args.get, ("having", "order")))]
    nodes = (node for clause in clauses for node in clause.walk(prune=_is_aggregate))
    needed = {name for node in nodes for name in columns_of(node)}
    return grouped[relation.key[0]], sorted(needed - grouped.keys())


def _meant(select: exp.Select, item: exp.Expr) -> exp.Expr:
    """`GROUP BY 1` means the first selected column."""
    if (
        isinstance(item, exp.Literal)
        and item.is_int
        and 1 <= int(item.name) <= len(select.expressions)
    ):
        selected: exp.Expr = select.expressions[int(item.name) - 1].unalias()
        return selected
    return item


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc | exp.Filter) and not isinstance(node.parent, exp.Window)
