"""Hints on columns that are not where the query looks for them, or are there twice."""

import re
from collections.abc import Iterator
from itertools import islice

from sqlglot import exp

from marsql_sandbox.worker.hints.data import Hint, TableInfo
from marsql_sandbox.worker.hints.scopes import FromItem, Scopes
from marsql_sandbox.worker.hints.wording import nearest, series

TABLES_NAMED = 3
TABLES_COMPARED = 200
"""The joinable ones first. An exact name is sought in all."""
SAME_THING = 0.9
"""A name this near, in the query's own tables, is likelier meant than its like in another."""

# Words that sqlglot takes for columns, and an engine does not.
_KEYWORDS = re.compile(r"(current|session|system)_(user|role|schema|catalog)|utc_(date|time\w*)")


def unknown_columns(scopes: Scopes) -> Iterator[Hint]:
    for column in _columns(scopes):
        sources = [source for level in scopes.around(column) for source in level]
        if not sources or scopes.owners(column) != [] or _may_be_other(scopes, column, sources):
            continue
        if sought := [source for source in sources if scopes.may_mean(column, source)]:
            yield _misplaced(scopes, column, sought, sources)
        else:
            yield _unknown_qualifier(scopes, column, sources)


def ambiguous_columns(scopes: Scopes) -> Iterator[Hint]:
    for column in _columns(scopes):
        owners = scopes.owners(column) or []
        if len(owners) > 1 and not column.table and not _is_settled(scopes, column):
            name = scopes.written(column)
            titles = series(list(dict.fromkeys(owner.title for owner in owners)))
            choices = series([f"{owner.label}.{name}" for owner in owners if owner.label], "or")
            advice = f"write {choices}" if choices else "give each an alias"
            yield Hint("qualify_column", f"Column {name} is in {titles}: {advice}.")


def _columns(scopes: Scopes) -> Iterator[exp.Column]:
    found = scopes.query.tree.find_all(exp.Column, bfs=False)
    return (column for column in found if isinstance(column.this, exp.Identifier))


def _may_be_other(scopes: Scopes, column: exp.Column, sources: list[FromItem]) -> bool:
    """The engine may take the name for something that is no column of the schema."""
    guard, name = scopes.query.guard, column.name.lower()
    if name in guard.system_columns or column.db or scopes.may_be_text(column):
        return True
    if column.table:  # a struct's field
        qualifier = scopes.query.key(column.args["table"])
        return guard.has_struct_fields and any(source.has(qualifier) for source in sources)
    is_row = guard.has_row_values or isinstance(column.parent, exp.Match)
    if is_row and any(source.key == name for source in sources):
        return True
    return bool(_KEYWORDS.fullmatch(name)) or scopes.is_coined(column)


def _is_settled(scopes: Scopes, column: exp.Column) -> bool:
    """A join has made one column of the two, or ORDER BY means a column of the result."""
    select, name = column.parent_select, column.name.lower()
    if select is None or scopes.is_coined(column):
        return True
    if isinstance(column.parent, exp.Ordered) and scopes.query.guard.orders_by_output:
        return name in map(str.lower, select.named_selects)
    return any(
        join.method == "NATURAL" or name in (n.name.lower() for n in join.args.get("using") or ())
        for join in select.find_all(exp.Join)
    )


def _misplaced(
    scopes: Scopes, column: exp.Column, sought: list[FromItem], sources: list[FromItem]
) -> Hint:
    name, key = scopes.written(column.this), scopes.query.key(column.this)
    titles = series(list(dict.fromkeys(source.title for source in sought)), "or")
    absent = f"There is no column {name} in {titles}"
    if holder := next((source for source in sources if source.has(key) and source.label), None):
        advice = f"it is in {holder.title}, so write {holder.label}.{name}"
        return Hint("column_elsewhere", f"{absent}; {advice}.")

    in_reach = _in_reach(column, sought, sources)
    near = nearest(column.name, in_reach)
    similar = near and Hint("similar_column", f"{absent}; the nearest is {in_reach[near[1]]}.")
    if similar and near and near[0] >= SAME_THING:
        return similar
    others = _other_tables(scopes, sources)
    if homes := [table for table in others if key in map(scopes.key, table.columns)]:
        where = series([table.written for table in homes], most=TABLES_NAMED)
        return Hint("column_elsewhere", f"{absent}; it is in {where}{_join(homes[0], sources)}.")
    if similar:
        return similar
    if _is_compared_to_column(scopes, column):
        text = scopes.written(exp.Literal.string(column.name))
        return Hint("unquoted_text", f"{absent}; if it is text, write {text}.")
    beyond = {c: t for t in reversed(others[:TABLES_COMPARED]) for c in t.columns}
    if near := nearest(column.name, reversed(beyond)):
        table = beyond[near[1]]
        where = f"{table.columns[near[1]]} in {table.written}{_join(table, sources)}"
        return Hint("similar_column", f"{absent}; the nearest is {where}.")
    known = dict.fromkeys(name for source in sought for name in (source.columns or {}).values())
    return Hint("known_columns", f"{absent}; the columns there are {series(list(known))}.")


def _unknown_qualifier(scopes: Scopes, column: exp.Column, sources: list[FromItem]) -> Hint:
    qualifier, name = scopes.written(column.args["table"]), scopes.written(column.this)
    absent = f"Nothing in FROM is called {qualifier}"
    meant, key = column.table.lower(), scopes.query.key(column.this)
    holders = [source for source in sources if source.has(key) and source.label]
    renamed = [source for source in holders if source.node.name.lower() == meant]
    others = _other_tables(scopes, sources)
    homes = [table for table in others if key in map(scopes.key, table.columns)]
    named = [table for table in homes if table.path[-1].lower() == meant]
    if renamed or (holders and not named):
        choices = [f"{source.label}.{name}" for source in renamed or holders]
        advice = f"write {series(choices, 'or')}"
    elif homes:
        table = (named or homes)[0]
        advice = f"column {name} is in {table.written}{_join(table, sources)}"
    else:
        advice = f"it has {series([source.label or source.title for source in sources])}"
    return Hint("unknown_alias", f"{absent}; {advice}.")


def _in_reach(
    column: exp.Column, sought: list[FromItem], sources: list[FromItem]
) -> dict[str, str]:
    """The names that the query could have at this place, and how it would write them."""
    reach: dict[str, str] = {}
    for source in [*sought, *sources]:
        prefix = f"{source.label}." if source.label and (column.table or sources[1:]) else ""
        for written in (source.columns or {}).values():
            reach.setdefault(written.strip('"`'), prefix + written)
    return reach


def _other_tables(scopes: Scopes, sources: list[FromItem]) -> list[TableInfo]:
    """Those that the query does not read here, the ones that a key leads to first."""
    read = [source.table for source in sources if source.table]
    joinable = (join.table for table in read for join in table.joins)
    names = dict.fromkeys([*joinable, *scopes.tables])
    own = {table.name for table in read}
    return [scopes.tables[name] for name in names if name not in own]


def _join(table: TableInfo, sources: list[FromItem]) -> str:
    """The end of a sentence: how to bring the table in, if just one key leads to it."""
    ways = (
        " AND ".join(f"{source.label}.{ours} = {table.written}.{theirs}" for ours, theirs in pairs)
        for source in sources
        for other, pairs in (source.table.joins if source.table else ())
        if other == table.name
    )
    match list(islice(ways, 2)):
        case [condition]:
            return f", so add JOIN {table.written} ON {condition}"
        case _:
            return ""


def _is_compared_to_column(scopes: Scopes, column: exp.Column) -> bool:
    test = column.parent
    if column.table or not isinstance(test, exp.EQ | exp.NEQ | exp.In | exp.Like | exp.ILike):
        return False
    in_where = isinstance(test.find_ancestor(exp.Where, exp.Join), exp.Where)
    return in_where and isinstance(test.this, exp.Column) and bool(scopes.owners(test.this))
