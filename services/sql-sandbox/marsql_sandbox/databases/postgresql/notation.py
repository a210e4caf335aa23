"""To PostgreSQL, `x.f` is the call `f(x)` unless `x` has a column `f`.

A column may have a forbidden function's name, and without rules the guard knows no schema. So it
admits `x.f` where `x` is sure to have the column, or can only be a row of stored values: none of
those functions takes one. Under rules, `f` must be a known column or a harmless function.
"""

from collections.abc import Iterator

from sqlglot import exp

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.postgresql.vocabulary import FUNCTIONS
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.edits import Edit, replaced, text_of
from marsql_sandbox.worker.guard.layout import NAME, PATH, parts, phrases, table_places
from marsql_sandbox.worker.guard.query import ParsedQuery, enclosing_sources, sources
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.simplifying import parse_or_simplify
from marsql_sandbox.worker.guard.syntax import SEARCH_OR_CYCLE
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.wire import QueryFailure

# In FROM these are functions, which look like tables or take a name that the query does not spell.
_DISGUISED_FUNCTIONS = {
    *("cast", "collation", "treat", "trim", "localtime", "localtimestamp", "user", "session_user"),
    *("system_user", "current_catalog", "current_date", "current_role", "current_schema"),
    *("current_time", "current_timestamp", "current_user"),
}
_LONGEST_QUALIFIER = 48
"""In bytes. The server cuts long names, so two that differ here could be the same there."""


SYSTEM_COLUMNS = word_set("ctid xmin xmax cmin cmax tableoid")
# The names that PostgreSQL itself gives to the columns of tables, expressions and VALUES.
_IMPLICIT_COLUMNS = SYSTEM_COLUMNS.union(
    word_set("key value ordinality case exists array"), (f"column{n}" for n in range(1, 10))
)


_POPULATED = (
    r"jsonb?_populate_record(?:set)? \( (?:[^()]|\( [^()]*\) )*+\) " rf"(?:as )?(?P<it>{NAME})"
)
_BEFORE_OPERAND = "select|distinct|where|having|by|on|and|or|not|case|when|then|else"


def possible_call(names: list[Token], sql: str, tokens: list[Token], guard: Guard) -> Token | None:
    """The first of some names, each after a dot, that may not be a column's or a table's."""
    places = table_places(tokens, guard)
    if any(tokens[place].bare in _DISGUISED_FUNCTIONS for place in places):
        return names[0]
    tree = parse_or_simplify(sql, tokens, guard).tree
    query = ParsedQuery(sql, guard, tokens, tree, Access.to((), ()))
    tables = {
        table.this.meta.get("start") for table in tree.find_all(exp.Table) if _is_named(table)
    }
    columns = {column.this.meta.get("start"): column for column in tree.find_all(exp.Column)}
    for name in names:
        column = columns.get(name.start)
        if name.start not in tables and not (column and _is_column(query, column)):
            return name
    return None


def _is_column(query: ParsedQuery, column: exp.Column) -> bool:
    """Whatever has the qualifier's name, in any scope, must be safe."""
    qualifier, name = column.table.lower(), query.key(column.this)
    if not 0 < len(qualifier.encode()) <= _LONGEST_QUALIFIER:
        return False
    safe = set()
    for identifier in query.nodes(exp.Identifier):
        owner = identifier.parent
        source = owner.parent if isinstance(owner, exp.TableAlias) else owner
        if identifier.name.lower() == qualifier and source:
            is_renamed = isinstance(owner, exp.Table) and bool(owner.alias) and _is_named(owner)
            if (
                isinstance(owner, exp.Column | exp.Alias)
                or is_renamed
                or _is_row(query, source, name)
            ):
                safe.add(identifier.meta.get("start"))
    return all(token.start in safe for token in query.tokens if token.name == qualifier)


def _is_row(query: ParsedQuery, source: exp.Expr, name: str, depth: int = 8) -> bool:
    """The source has the column, or has nothing but stored values."""
    alias = source.args.get("alias")
    if source.args.get("joins") and not isinstance(source, exp.Select):
        return False
    if isinstance(alias, exp.TableAlias) and alias.columns:
        is_listed = any(query.key(column) == name for column in alias.columns)
        return is_listed and isinstance(source, exp.CTE | exp.Subquery | exp.Values)
    if isinstance(source, exp.Table):
        ctes = query.nodes(exp.CTE)
        namesakes = [cte for cte in ctes if cte.alias.lower() == source.name.lower()]
        are_safe = (depth and _is_row(query, cte, name, depth - 1) for cte in namesakes)
        return _is_named(source) and all(are_safe)
    if isinstance(source, exp.CTE | exp.Subquery | exp.Lateral):
        return _is_row(query, source.this, name, depth)
    if not isinstance(source, exp.Select | exp.SetOperation):
        return False
    if any((named := _heading(item)) and query.key(named) == name for item in source.selects):
        return True
    inner = sources(source) if isinstance(source, exp.Select) else []
    # Not the star of a source further out.
    stars = {"*", *(f"{each.alias_or_name}.*" for each in inner)}
    has_only_stars = all(item.sql() in stars for item in source.selects)
    return bool(inner) and has_only_stars and all(_is_row(query, s, name, depth) for s in inner)


def _is_named(table: exp.Table) -> bool:
    is_short = len(table.name.encode()) <= _LONGEST_QUALIFIER
    return isinstance(table.this, exp.Identifier) and is_short


def check_qualified(query: ParsedQuery, column: exp.Column) -> None:
    if is_harmless(column.name, query.access):
        return
    named = [
        source
        for level in enclosing_sources(column)
        for source in level
        if source.alias_or_name.lower() == column.table.lower()
    ]
    if not named or any(query.key(column.this) not in _coined(query, s) for s in named):
        message = f"column {column.table}.{column.name} does not exist"
        raise QueryFailure("error", "unknown_column", message)


def is_harmless(name: str, access: Access) -> bool:
    """The name is not of the query's choosing, or calling it would do no harm."""
    known = (access.columns, FUNCTIONS, _IMPLICIT_COLUMNS)
    return any(name.lower() in names for names in known)


def _coined(query: ParsedQuery, source: exp.Expr, depth: int = 8) -> Iterator[str]:
    """Names that are certain to be columns of a source."""
    while isinstance(source, exp.SetOperation):
        source = source.this
    alias, target = source.args.get("alias"), query.target(source)
    # sqlglot keeps the name of the column that WITH ORDINALITY adds apart from the others.
    if isinstance(source, exp.Unnest) and isinstance(source.args.get("offset"), exp.Identifier):
        yield query.key(source.args["offset"])
    if isinstance(target, exp.CTE):
        yield from _added_by_recursion(query, target)
    if alias and alias.columns:
        yield from (query.key(c.this if isinstance(c, exp.ColumnDef) else c) for c in alias.columns)
    elif isinstance(target, exp.CTE) and depth:
        yield from _coined(query, target, depth - 1)
    elif isinstance(source, exp.Subquery | exp.CTE | exp.Lateral):
        yield from _coined(query, source.this, depth)
    elif isinstance(source, exp.Select):
        for item in source.expressions:
            if item.is_star:
                for inner in sources(source):
                    if item.text("table") in ("", inner.alias_or_name):
                        yield from _coined(query, inner, depth)
            elif name := _heading(item):
                yield query.key(name)
    elif alias and not target:
        yield query.key(alias.this)


def _added_by_recursion(query: ParsedQuery, cte: exp.CTE) -> Iterator[str]:
    start, _ = query.span(cte.args["alias"].this)
    heads = [piece[0] for piece in parts([token for token in query.tokens if token.start >= start])]
    for clauses in phrases(rf"^{NAME}(?:\( )?as [^(]*\( (?P<it>{SEARCH_OR_CYCLE}+)", heads):
        for [name] in phrases(rf"(?:set|using) (?P<it>{NAME})", clauses):
            yield name.bare or name.text[1:-1]


def _heading(item: exp.Expr) -> exp.Expr | None:
    """A column keeps its name through casts and parentheses."""
    while isinstance(item, exp.Cast | exp.Paren):
        item = item.this
    if isinstance(item, exp.Alias | exp.Column) and not item.is_star:
        name: exp.Expr = item.args.get("alias") or item.this
        return name
    return None


def field_edits(tokens: list[Token], access: Access) -> Iterator[Edit]:
    """The schema lacks the fields of composite types, and `(x).f` may be the call `f(x)`.

    A name without a dot never is.
    """
    rows = rf"(?:[-+*/<>=|,(\[]|{_BEFORE_OPERAND}) (?P<it>\( {PATH}\) \. {NAME})(?![(.] )"
    fields = list(phrases(rows, tokens))
    for [alias] in phrases(_POPULATED, tokens):
        named = phrases(rf"(?<!\. ){NAME}\. {NAME}(?![(.] )", tokens)
        fields += (field for field in named if field[0].text == alias.text)
    for field in {field[0]: field for field in fields}.values():
        if not is_harmless(field[-1].name, access):
            row = f'(SELECT {text_of(field[:-2])}.*) AS "#"'
            yield replaced(field, f"(SELECT {field[-1].text} FROM {row})")
