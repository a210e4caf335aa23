"""A query's text, edited so that each name in it can mean only what the guard took it for.

The text is edited in place, since SQL that sqlglot generates can differ in meaning.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from operator import attrgetter

from sqlglot import exp

from marsql_sandbox.worker.catalogue import path_of, quoted
from marsql_sandbox.worker.guard.edits import Edit, VisibleTable, edited
from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.layout import NAME, phrases
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.relations import Relation
from marsql_sandbox.worker.guard.syntax import SYSTEM_TIME
from marsql_sandbox.worker.guard.tokens import Token

_LONGEST_ALIAS = 255
_AFTER_STORED_TABLE = rf"^(?:\* |partition \( (?:{NAME}|, )+\) |{SYSTEM_TIME})"
_AFTER_SELECT_LIST = {"from", "where", "group", "order", "limit", "union", "intersect", "except"}


def rewrite(query: ParsedQuery) -> str:
    edits = [*_table_edits(query), *_qualifier_edits(query), *query.guard.more_edits(query)]
    edits += list(_heading_edits(query, edits))
    return edited(query.sql[: query.tokens[-1].end], edits)[query.tokens[0].start :]


def _table_edits(query: ParsedQuery) -> Iterator[Edit]:
    # With a name that no table has, a CTE that the server does not see in reach is an error.
    renamed = {}
    for number, cte in enumerate(query.nodes(exp.CTE), 1):
        renamed[id(cte)] = _quote(query, f"#{number} {cte.alias[:40]}".rstrip())
        yield Edit(*query.span(cte.args["alias"].this), f" {renamed[id(cte)]}")
    for table, target in query.tables:
        start, end = query.span(table.this)
        first, _ = query.span(table.parts[0])
        alias = "" if table.alias else f" AS {query.sql[start:end]}"
        if isinstance(target, exp.CTE):
            yield Edit(first, end, f" {renamed[id(target)]}{alias} ")
        elif not target.has_stand_in:
            yield Edit(first, end, f" {_path(query, target)} ")
        else:
            yield from _stand_in_edits(query, table, target, alias)


def _stand_in_edits(
    query: ParsedQuery, table: exp.Table, relation: Relation, alias: str
) -> Iterable[Edit]:
    """What only a stored table can have goes inside the stand-in."""
    (first, _), (_, end) = query.span(table.parts[0]), query.span(table.this)
    following = query.tokens[bisect_left(query.tokens, end, key=attrgetter("start")) :]
    stored = _path(query, relation)
    for clause in phrases(_AFTER_STORED_TABLE, following):
        # MySQL partitions a table only by columns of its key.
        has_visible_key = relation.key and set(relation.key) <= set(relation.columns)
        if clause[0].bare == "partition" and not has_visible_key:
            raise restricted("PARTITION, which may go by a hidden column,")
        stored, end = f"{stored} {query.sql[clause[0].start : clause[-1].end]}", clause[-1].end
    columns = ", ".join(_quote(query, name) for name in relation.columns)
    if relation.condition:
        condition = relation.condition.written(query.attributes, query.guard)
        fence = query.guard.row_fence.format(columns=columns, table=_path(query, relation))
        stored = f"{stored} AS {_quote(query, relation.name)} WHERE {condition} {fence}"
    return query.guard.stand_in_edits(
        query, table, VisibleTable(first, end, columns, stored, alias)
    )


def _path(query: ParsedQuery, relation: Relation) -> str:
    path = path_of(relation.home, relation.name, relation.catalog)
    return ".".join(_quote(query, name) for name in path)


def _qualifier_edits(query: ParsedQuery) -> Iterator[Edit]:
    """A stand-in has no namespace, so `sales.orders.id` becomes `orders.id`."""
    for column in query.nodes(exp.Column):
        relation = column.db and query.access.find(column.db, column.table, exact=False)
        if relation and relation.has_stand_in:
            yield Edit(query.span(column.parts[0])[0], query.span(column.args["table"])[0], " ")


def _heading_edits(query: ParsedQuery, edits: list[Edit]) -> Iterator[Edit]:
    """Where a computed column is named by its text, that should be the user's."""
    spans = list(_select_list(query.tokens))
    items = query.tree.selects if isinstance(query.tree, exp.Query) else []
    if not query.guard.names_columns_by_text or len(spans) != len(items):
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


def _quote(query: ParsedQuery, name: str) -> str:
    return quoted(name, mark=query.guard.strict_quote_mark or query.guard.dialect.quote_mark)
