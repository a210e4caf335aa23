"""Whether a view's definition shows that it reads nothing hidden."""

from sqlglot import exp

from marsql_sandbox.worker.guard.access import check, query_tokens
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.layout import NAME, phrases
from marsql_sandbox.worker.guard.query import ParsedQuery, sources
from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.guard.statements import only_statement
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.guard.trees import parse
from marsql_sandbox.worker.wire import QueryFailure

_BY_POSITION_OR_PATTERN = (exp.Columns, exp.PositionalColumn, exp.Pivot)


def visible_reads(
    definition: str | None, guard: Guard, access: Access, home: str
) -> list[Relation] | None:
    """The relations that a view reads, or None if it may read something hidden."""
    try:
        select = _select_of(definition or "", guard)
        tokens = query_tokens(select, guard)
        # A simplified tree would not do: it does not show every star.
        tree = parse(select, tokens, guard)
        query = ParsedQuery(
            select, guard, tokens, tree, access, home if guard.views_see_own_namespace else ""
        )
        check(query)
    except QueryFailure:
        return None
    read = [(table, target) for table, target in query.tables if isinstance(target, Relation)]
    if any(relation.hidden and _may_expose(query, table, relation) for table, relation in read):
        return None
    return [relation for _, relation in read]


def _select_of(definition: str, guard: Guard) -> str:
    tokens = only_statement(definition, guard)
    if tokens[0].bare != "create":
        return definition
    return next((definition[token.end :] for token in tokens if token.bare == "as"), "")


def _may_expose(query: ParsedQuery, table: exp.Table, relation: Relation) -> bool:
    """A view gets no stand-in, so each column that it takes from the table must be named."""
    select = table.parent_select
    if select is None or table.alias_column_names or query.tree.find(*_BY_POSITION_OR_PATTERN):
        return True
    # A partition may go by a hidden column.
    if any(phrases(r"partition \( ", query.tokens)):
        return True
    alias = table.alias_or_name.lower()
    is_renamed = all(source is not table for source in sources(select))
    is_natural = any(join.method == "NATURAL" for join in select.find_all(exp.Join))
    is_starred = any(
        not isinstance(star.parent, exp.Count) and _covers(star, select, alias)
        for star in select.find_all(exp.Star)
    )
    has_rows = query.guard.has_row_values
    is_whole = (
        has_rows and alias not in map(str.lower, relation.columns) and _is_value(query, alias)
    )
    is_named = any(_names(query, alias, column) for column in _out_of_reach(query, relation))
    return is_renamed or is_natural or is_starred or is_whole or is_named


def _is_value(query: ParsedQuery, alias: str) -> bool:
    """The name occurs other than to name a table or a column, or before a column's name."""
    tree = query.tree
    naming = [item.args["alias"] for item in tree.find_all(exp.Alias)]
    naming += [item.this for item in tree.find_all(exp.TableAlias)]
    naming += [part for table, _ in query.tables for part in table.parts]
    naming += [c.args.get(part) for c in tree.find_all(exp.Column) for part in ("table", "db")]
    excused = set(map(id, naming))
    values = [
        name.name.lower() for name in tree.find_all(exp.Identifier) if id(name) not in excused
    ]
    # On DuckDB, `p.to_json()` passes the whole row.
    calls = phrases(rf"{NAME}(?=\. {NAME}\( )", query.tokens)
    return alias in values or any(_spelling(owner, query.guard) == alias for [owner] in calls)


def _covers(star: exp.Star, select: exp.Select, alias: str) -> bool:
    if isinstance(star.parent, exp.Column):
        return star.parent.table.lower() == alias
    return star.parent_select is select


def _out_of_reach(query: ParsedQuery, relation: Relation) -> frozenset[str]:
    system = query.guard.system_columns.difference(map(str.lower, relation.columns))
    return system | relation.hidden


def _names(query: ParsedQuery, alias: str, column: str) -> bool:
    """The name occurs other than as an alias, or as a column of some other table."""
    innocent = [item.args["alias"] for item in query.nodes(exp.Alias)]
    innocent += [c.this for c in query.nodes(exp.Column) if c.table.lower() not in ("", alias)]
    excused = {name.meta.get("start") for name in innocent}
    return any(
        token.start not in excused and _spelling(token, query.guard) == column
        for token in query.tokens
    )


def _spelling(token: Token, guard: Guard) -> str:
    if token.kind == "quoted" or (token.kind == "string" and guard.strings_may_be_names):
        return token.text[1:-1].replace(token.text[0] * 2, token.text[0]).lower()
    return token.bare
