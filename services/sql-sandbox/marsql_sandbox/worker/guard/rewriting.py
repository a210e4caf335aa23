"""A query's text, edited so that each name in it can mean only what the guard took it for.

The text is edited in place, since SQL that sqlglot generates can differ in meaning.
"""

from collections.abc import Iterator
from itertools import dropwhile, pairwise
from typing import NamedTuple

from sqlglot import exp

from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.grouping import implied_groups
from marsql_sandbox.worker.guard.query import Query
from marsql_sandbox.worker.guard.relations import Relation
from marsql_sandbox.worker.guard.tokens import Token

_LONGEST_ALIAS = 255
_AFTER_SELECT_LIST = {"from", "where", "group", "order", "limit", "union", "intersect", "except"}


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def rewrite(query: Query) -> str:
    edits = [*_table_edits(query), *_qualifier_edits(query), *_grouping_edits(query)]
    edits += list(_heading_edits(query, edits))
    pieces, done = [], query.tokens[0].start
    for edit in sorted(edits):
        pieces += [query.sql[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, query.sql[done : query.tokens[-1].end]])


def _table_edits(query: Query) -> Iterator[Edit]:
    # With a name that no table has, a CTE that the server does not see in reach is an error.
    renamed = {}
    for number, cte in enumerate(query.tree.find_all(exp.CTE), 1):
        renamed[id(cte)] = _quote(query, f"#{number} {cte.alias[:40]}".rstrip())
        yield Edit(*query.span(cte.args["alias"].this), f" {renamed[id(cte)]}")
    for table, target in query.tables:
        start, end = query.span(table.this)
        text = _stand_in(query, target) if isinstance(target, Relation) else renamed[id(target)]
        is_stand_in = isinstance(target, Relation) and bool(target.hidden)
        is_renamed = is_stand_in or isinstance(target, exp.CTE)
        alias = f" AS {query.sql[start:end]}" if is_renamed and not table.alias else ""
        first, _ = query.span(table.parts[0])
        if is_stand_in and query.dialect == "postgresql" and table.args.get("sample"):
            # Only a stored table can be sampled, so the stand-in closes after the clause.
            opening, closing = _sample_span(query.tokens, end)
            yield Edit(first, opening, f" {text.removesuffix(')')} ")
            yield Edit(closing, closing, f"){alias} {query.sql[end:opening]} ")
        else:
            yield Edit(first, end, f" {text}{alias} ")


def _sample_span(tokens: list[Token], after: int) -> tuple[int, int]:
    """Where the next `TABLESAMPLE method (...) [REPEATABLE (...)]` starts and ends."""
    clause = list(dropwhile(lambda t: t.start < after or t.bare != "tablesample", tokens))
    depth = 0
    for token, following in pairwise(clause):
        depth += (token.bare == "(") - (token.bare == ")")
        if token.bare == ")" and not depth and following.bare != "repeatable":
            return clause[0].start, token.end
    if not clause:
        raise restricted("This way of sampling")
    return clause[0].start, clause[-1].end


def _stand_in(query: Query, relation: Relation) -> str:
    path = f"{_quote(query, relation.home)}.{_quote(query, relation.name)}"
    if not relation.hidden:
        return path
    return f"(SELECT {', '.join(_quote(query, name) for name in relation.columns)} FROM {path})"


def _qualifier_edits(query: Query) -> Iterator[Edit]:
    """A stand-in has no namespace, so `sales.orders.id` becomes `orders.id`."""
    for column in query.tree.find_all(exp.Column):
        relation = column.db and query.access.find(column.db, column.table, exact=False)
        if relation and relation.hidden:
            yield Edit(query.span(column.parts[0])[0], query.span(column.args["table"])[0], " ")


def _grouping_edits(query: Query) -> Iterator[Edit]:
    for table, target in query.tables:
        if query.dialect != "postgresql" or not isinstance(target, Relation) or not target.hidden:
            continue
        if implied := implied_groups(query, table, target):
            item, columns = implied
            start, _ = query.span(item.parts[0] if isinstance(item, exp.Column) else item)
            name = table.args["alias"].this if table.alias else table.this
            owner = _quote(query, query.meant(name))
            yield Edit(start, start, "".join(f" {owner}.{_quote(query, c)}, " for c in columns))


def _heading_edits(query: Query, edits: list[Edit]) -> Iterator[Edit]:
    """Except on PostgreSQL, a computed column is named by its text, which should be the user's."""
    spans = list(_select_list(query.tokens))
    items = query.tree.selects if isinstance(query.tree, exp.Query) else []
    if query.dialect == "postgresql" or len(spans) != len(items):
        return
    for (start, end), item in zip(spans, items, strict=True):
        is_named = item.alias or isinstance(item, exp.Column)
        if not is_named and any(start <= edit.start < end for edit in edits):
            yield Edit(end, end, f" AS {_quote(query, query.sql[start:end][:_LONGEST_ALIAS])} ")


def _select_list(tokens: list[Token]) -> Iterator[tuple[int, int]]:
    """Where each item of the outermost SELECT starts and ends."""
    depth, inside = 0, False
    item: list[Token] = []
    for token in tokens:
        mark = "" if depth else token.bare
        depth += (token.bare in ("(", "[", "{")) - (token.bare in (")", "]", "}"))
        if not inside:
            inside = mark == "select"
        elif mark in _AFTER_SELECT_LIST and not (item and item[-1].bare in ("distinct", "within")):
            break
        elif mark == "," and item:
            yield item[0].start, item[-1].end
            item = []
        elif item or mark not in ("distinct", "all"):
            item.append(token)
    if item:
        yield item[0].start, item[-1].end


def _quote(query: Query, name: str) -> str:
    # SQLite would take a missing name in double quotes for a string.
    mark = "`" if query.dialect in ("mysql", "sqlite") else '"'
    return mark + name.replace(mark, mark * 2) + mark
