"""SQL as a syntax tree, and the tables and columns that its names stand for."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from marsql_core.sql.dialects import DIALECTS


def parse(sql: str, dialect: str) -> exp.Query | None:
    """None unless the text is one query, with scopes that can be told apart."""
    try:
        tree = sqlglot.parse_one(sql, dialect=DIALECTS[dialect].sqlglot)
        return tree if isinstance(tree, exp.Query) and traverse_scope(tree) else None
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None


def write(tree: exp.Expr, dialect: str) -> str:
    return tree.sql(
        DIALECTS[dialect].sqlglot, unsupported_level=sqlglot.ErrorLevel.IGNORE, comments=False
    )


@dataclass(frozen=True)
class ResolvedColumn:
    """A column of the schema, and the name that its table goes by in a query."""

    alias: str
    table: str
    column: str


@dataclass(frozen=True)
class Reference:
    node: exp.Column
    scope: Scope
    origins: list[ResolvedColumn]
    """More than one if the name is ambiguous."""
    derived: bool
    """It may name the output of a subquery, a function or the select list."""

    @property
    def unknown(self) -> bool:
        return not self.origins and not self.derived


class Names:
    """Looks names up without regard to letter case, and gives the schema's own spelling."""

    def __init__(self, tables: Mapping[str, Collection[str]]) -> None:
        self.tables = tables
        self._tables = {name.casefold(): name for name in tables}

    def table(self, node: exp.Table) -> str | None:
        names = f"{node.catalog}.{node.db}.{node.name}", f"{node.db}.{node.name}", node.name
        return next(filter(None, (self._tables.get(name.casefold()) for name in names)), None)

    def column(self, table: str, name: str) -> str | None:
        return next((c for c in self.tables[table] if c.casefold() == name.casefold()), None)

    def sources(self, scope: Scope) -> dict[str, str]:
        """The schema's tables that a scope reads, by the names that they go by there."""
        return {
            alias: table
            for alias, source in scope.sources.items()
            if isinstance(source, exp.Table) and (table := self.table(source))
        }

    def origins(self, scope: Scope | None, qualifier: str, name: str) -> list[ResolvedColumn]:
        """Look in the query's own tables first, then in those of the queries around it."""
        if scope is None:
            return []
        return [
            ResolvedColumn(alias, table, column)
            for alias, table in self.sources(scope).items()
            if qualifier.casefold() in ("", alias.casefold())
            and (column := self.column(table, name))
        ] or self.origins(scope.parent, qualifier, name)

    def references(self, tree: exp.Query) -> Iterator[Reference]:
        for scope in traverse_scope(tree):
            for node in scope.find_all(exp.Column):
                if not node.is_star:
                    origins = self.origins(scope, node.table, node.name)
                    yield Reference(node, scope, origins, _may_be_derived(scope, node))

    def lacks_any(self, tree: exp.Query) -> bool:
        """Whether a query names a table or a column that is not there."""
        sources = [source for scope in traverse_scope(tree) for source in scope.sources.values()]
        tables = [source for source in sources if isinstance(source, exp.Table) and source.name]
        return not all(map(self.table, tables)) or any(r.unknown for r in self.references(tree))

    def named(self, tree: exp.Query) -> dict[str, set[str]]:
        """Every table that a query reads, with the columns that it names, join keys included."""
        found: dict[str, set[str]] = {}
        origins = [origin for reference in self.references(tree) for origin in reference.origins]
        for scope in traverse_scope(tree):
            found.update((table, set()) for table in self.sources(scope).values())
            for join in scope.find_all(exp.Join):
                for shared in join.args.get("using") or []:
                    origins += self.origins(scope, "", shared.name)
        for origin in origins:
            found[origin.table].add(origin.column)
        return found


def parse_as_run(sql: str, dialect: str, names: Names) -> exp.Query | None:
    """SQLite reads "text" as a string where it names no column."""
    tree = parse(sql, dialect)
    if tree and DIALECTS[dialect].quoted_name_may_be_text:
        for reference in list(names.references(tree)):
            node = reference.node
            compared = isinstance(node.parent, exp.Predicate) and node.arg_key != "this"
            if reference.unknown and compared and not node.table and f'"{node.name}"' in sql:
                node.replace(exp.Literal.string(node.name))
    return tree


def _may_be_derived(scope: Scope | None, node: exp.Column) -> bool:
    if scope is None:
        return False
    query, name = scope.expression, node.name.casefold()
    if isinstance(query, exp.SetOperation):  # whose own ORDER BY names its output
        own = node.find_ancestor(exp.Select, exp.SetOperation) is query
        return own or _may_be_derived(scope.parent, node)
    aliases = [item for item in query.expressions if isinstance(item, exp.Alias)]
    if not node.table and any(
        item.alias.casefold() == name and node.find_ancestor(exp.Alias) is not item
        for item in aliases
    ):
        return True
    read = {reference.casefold() for reference, _ in scope.references}
    return any(
        alias.casefold() in read
        and node.table.casefold() in ("", alias.casefold())
        and not (isinstance(source, exp.Table) and source.name)
        for alias, source in scope.sources.items()
    ) or _may_be_derived(scope.parent, node)
