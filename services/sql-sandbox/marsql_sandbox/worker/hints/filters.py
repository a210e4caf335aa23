"""The texts that a query compares its tables' columns with."""

from collections.abc import Iterator

from sqlglot import exp

from marsql_sandbox.worker.hints.data import Filter
from marsql_sandbox.worker.hints.scopes import Scopes

LONGEST_TEXT = 200


def only_aggregates(scopes: Scopes) -> bool:
    """Such a query has one row even when it finds none."""
    select = scopes.query.tree.unnest()
    if not isinstance(select, exp.Select) or select.args.get("group"):
        return False
    return all(item.find(exp.AggFunc) for item in select.expressions)


def text_filters(scopes: Scopes) -> Iterator[Filter]:
    for test in scopes.query.tree.find_all(exp.EQ, exp.In, exp.Like, exp.ILike, bfs=False):
        if test.args.get("negate") or isinstance(test.parent, exp.Not | exp.Escape):
            continue
        pairs = [(test.this, other) for other in test.expressions or [test.expression]]
        if isinstance(test, exp.EQ):
            pairs.append((test.expression, test.this))
        for column, other in pairs:
            if (text := _text(scopes, other)) is not None and len(text) <= LONGEST_TEXT:
                yield from _filter(scopes, test, column, text)


def _text(scopes: Scopes, node: exp.Expr | None) -> str | None:
    if isinstance(node, exp.Literal) and node.is_string:
        return node.name
    if isinstance(node, exp.Column) and scopes.may_be_text(node) and not scopes.is_coined(node):
        return node.name if scopes.owners(node) == [] else None
    return None


def _filter(scopes: Scopes, test: exp.Expr, column: exp.Expr, text: str) -> Iterator[Filter]:
    if not isinstance(column, exp.Column) or not isinstance(column.this, exp.Identifier):
        return
    for source in (scopes.owners(column) or [])[:1]:
        if table := source.table:
            key = scopes.query.key(column.this)
            name = next(name for name in table.columns if scopes.key(name) == key)
            operator = test.key.upper() if isinstance(test, exp.Like | exp.ILike) else "="
            literal = scopes.written(exp.Literal.string(text))
            condition = f"{table.columns[name]} {operator} {literal}"
            yield Filter(table.name, name, text, operator != "=", condition)
