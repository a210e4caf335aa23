"""What each name in a query stands for, as far as that can be told for sure."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from sqlglot import exp

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.query import ParsedQuery, enclosing_sources
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.statements import only_statement
from marsql_sandbox.worker.guard.trees import grammar, parse
from marsql_sandbox.worker.hints.data import TableInfo


class FromItem(NamedTuple):
    """Something in a FROM clause."""

    node: exp.Expr
    key: str
    label: str
    """What the query calls it, as written there."""
    table: TableInfo | None
    columns: dict[str, str] | None
    """Each one's key, and how it is written. None if they are not all known."""

    @property
    def title(self) -> str:
        return self.table.written if self.table else self.label or "the subquery"

    def has(self, key: str) -> bool:
        return key in (self.columns or ())


@dataclass(frozen=True)
class Scopes:
    query: ParsedQuery
    tables: dict[str, TableInfo]

    def key(self, name: str) -> str:
        """Of a name in the schema; `ParsedQuery.key` gives that of a name in the query."""
        return name if self.query.guard.dialect.folds_case else name.lower()

    def written(self, node: exp.Expr) -> str:
        return node.sql(grammar(self.query.guard), comments=False)

    def columns(self, table: TableInfo) -> dict[str, str]:
        return {self.key(name): written for name, written in table.columns.items()}

    def table(self, node: exp.Table) -> TableInfo | None:
        whole = [self.query.key(part) for part in node.parts]
        if len(path := whole[-2:]) < len(whole) and (elsewhere := self._at(whole)):
            return elsewhere
        if path[0] == self.query.guard.dialect.default_namespace and (bare := self._at(path[1:])):
            return bare
        return self._at(path)

    def around(self, column: exp.Expr) -> list[list[FromItem]]:
        """The sources that a column may belong to, from its own SELECT outwards."""
        inside = {id(node) for node in _ancestors(column)}
        return [
            [self._source(node) for node in level if id(node.this) not in inside]
            for level in enclosing_sources(column)
        ]

    def owners(self, column: exp.Column) -> list[FromItem] | None:
        """The innermost sources that have the column; None if there is no telling."""
        key = self.query.key(column.this)
        for level in self.around(column):
            named = [source for source in level if self.may_mean(column, source)]
            if found := [source for source in named if source.has(key)]:
                return found
            if any(source.columns is None for source in named):
                return None
        return []

    def may_mean(self, column: exp.Column, source: FromItem) -> bool:
        return not column.table or self.query.key(column.args["table"]) == source.key

    def may_be_text(self, column: exp.Column) -> bool:
        """To SQLite, a name in double quotes that no column has is a string."""
        may_be = self.query.guard.dialect.quoted_name_may_be_text
        if not may_be or column.table or "start" not in column.this.meta:
            return False
        return self.query.sql.startswith('"', column.this.meta["start"])

    def is_coined(self, column: exp.Column) -> bool:
        """The query gives this name to something else than the column itself."""
        own = {id(node) for node in _ancestors(column)}
        aliases = (alias for alias in self.query.tree.find_all(exp.Alias) if id(alias) not in own)
        return any(alias.alias.lower() == column.name.lower() for alias in aliases)

    def _at(self, path: list[str]) -> TableInfo | None:
        return next((t for t in self.tables.values() if list(map(self.key, t.path)) == path), None)

    def _source(self, node: exp.Expr) -> FromItem:
        alias = node.args.get("alias")
        is_named = isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier)
        name = alias.this if alias and alias.this else node.this if is_named else None
        key, label = (self.query.key(name), self.written(name)) if name else ("", "")
        if (alias and alias.columns) or node.args.get("pivots"):
            return FromItem(node, key, label, None, None)
        if isinstance(node, exp.Table) and is_named:
            if cte := self.query.cte(node):
                return FromItem(node, key, label, None, self._headings(cte))
            table = self.table(node)
            return FromItem(node, key, label, table, self.columns(table) if table else None)
        return FromItem(node, key, label, None, self._headings(node))

    def _headings(self, derived: exp.Expr) -> dict[str, str] | None:
        if not isinstance(derived, exp.CTE | exp.Subquery):
            return None
        if not isinstance(derived.this, exp.Query):
            return None
        names = (derived.args.get("alias") or exp.TableAlias()).columns or [
            item.args.get("alias") or (item.this if isinstance(item, exp.Column) else item)
            for item in derived.this.selects
        ]
        # What `*` or an expression without an alias is called is for the engine to say.
        if not all(isinstance(name, exp.Identifier) for name in names):
            return None
        return {self.query.key(name): self.written(name) for name in names}


def read(sql: str, guard: Guard, pickled_tables: bytes) -> Scopes:
    tokens = only_statement(sql, guard)
    query = ParsedQuery(sql, guard, tokens, parse(sql, tokens, guard), Access.to((), ()))
    return Scopes(query, _by_name(pickled_tables))


@lru_cache(maxsize=4)
def _by_name(pickled_tables: bytes) -> dict[str, TableInfo]:
    return {table.name: table for table in pickle.loads(pickled_tables)}


def _ancestors(node: exp.Expr) -> Iterator[exp.Expr]:
    while node.parent:
        node = node.parent
        yield node
