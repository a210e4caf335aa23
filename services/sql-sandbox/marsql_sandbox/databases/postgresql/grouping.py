"""PostgreSQL lets a query that groups by a table's primary key select its other columns.

A stand-in has no key, so those columns must join the GROUP BY, where they change no group.
"""

from collections.abc import Iterator

from sqlglot import exp

from marsql_sandbox.worker.catalogue import quoted
from marsql_sandbox.worker.guard.edits import Edit
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.relations import Relation

WHOLE_ROW = ""
"""Stands among the columns for the row as one value, as in `to_json(t)`."""


def grouping_edits(query: ParsedQuery) -> Iterator[Edit]:
    for table, target in query.tables:
        if not isinstance(target, Relation) or not target.has_stand_in:
            continue
        if implied := implied_groups(query, table, target):
            item, columns = implied
            start, _ = query.span(item.parts[0] if isinstance(item, exp.Column) else item)
            name = table.args["alias"].this if table.alias else table.this
            owner = quoted(query.meant(name))
            names = ("*" if column == WHOLE_ROW else quoted(column) for column in columns)
            yield Edit(start, start, "".join(f" {owner}.{name}, " for name in names))


def implied_groups(
    query: ParsedQuery, table: exp.Table, relation: Relation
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
        if node.is_star:
            return list(relation.columns) if node.parent is select else [WHOLE_ROW]
        is_row = not node.table and node.name.lower() == qualifiers[1]
        named = [column for column in relation.columns if column == query.meant(node.this)]
        return named or [WHOLE_ROW] * is_row

    grouped = {
        name: item
        for item in _flattened(group.expressions)
        for name in columns_of(item) or columns_of(_selected(query, select, item))
    }
    if not grouped.keys() >= set(relation.key):
        return None
    # Only those that need it, since a type such as json cannot be grouped.
    clauses = [*select.expressions, *filter(None, map(select.args.get, ("having", "order")))]
    clauses += select.args.get("windows") or ()
    nodes = (node for clause in clauses for node in clause.walk(prune=_is_aggregate))
    needed = {name for node in nodes for name in columns_of(node)}
    return grouped[relation.key[0]], sorted(needed - grouped.keys())


def _flattened(items: list[exp.Expr]) -> Iterator[exp.Expr]:
    """`GROUP BY (a, (b))` is `GROUP BY a, b`."""
    for item in items:
        if isinstance(item, exp.Paren | exp.Tuple):
            yield from _flattened(list(item.iter_expressions()))
        else:
            yield item


def _selected(query: ParsedQuery, select: exp.Select, item: exp.Expr) -> exp.Expr:
    """What an item of the GROUP BY stands for, if it is a selected column's place or alias."""
    name = query.key(item.this) if isinstance(item, exp.Column) and not item.table else None
    selected: exp.Expr
    for place, selected in enumerate(select.expressions, 1):
        is_named = isinstance(selected, exp.Alias) and query.key(selected.args["alias"]) == name
        if is_named or (item.is_int and item.name == str(place)):
            meant: exp.Expr = selected.unalias().unnest()
            return meant
    return item


def _is_aggregate(node: exp.Expr) -> bool:
    is_unknown_one = isinstance(node, exp.Anonymous) and node.name.lower().endswith("_agg")
    is_one = is_unknown_one or isinstance(node, exp.AggFunc | exp.Filter)
    return is_one and not isinstance(node.parent, exp.Window)
