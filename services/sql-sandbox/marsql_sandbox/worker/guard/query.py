"""A parsed query, and what each name in its FROM clauses stands for."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from sqlglot import exp

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.wire import QueryFailure

N = TypeVar("N", bound=exp.Expr)

CATALOGUE = re.compile(
    r"(pg_|sqlite_|duckdb_|pragma_|dbstat$|(information_schema|performance_schema|mysql|sys)\.).*"
)


@dataclass(frozen=True)
class ParsedQuery:
    sql: str
    guard: Guard
    tokens: list[Token]
    tree: exp.Expr
    access: Access
    home: str = ""
    """A namespace that is searched before the default one."""
    unparsed_types: tuple[str, ...] = ()
    """Those that the query names and its tree lacks."""
    attributes: Mapping[str, object] = field(default_factory=dict)

    @cached_property
    def tables(self) -> list[tuple[exp.Table, Relation | exp.CTE]]:
        """Each table's name with what it stands for. Raises unless that is visible."""
        return [
            (table, self.cte(table) or self._relation(table))
            for table in self.nodes(exp.Table)
            if isinstance(table.this, exp.Identifier) and not self._is_dummy(table)
        ]

    @cached_property
    def aliases(self) -> set[str]:
        """The column names that the query coins, in lower case."""
        coined = {alias.alias for alias in self.nodes(exp.Alias)}
        listed = (alias.columns for alias in self.nodes(exp.TableAlias))
        return {name.lower() for name in coined.union(c.name for cs in listed for c in cs)}

    def nodes(self, kind: type[N]) -> list[N]:
        """As `find_all` gives them. The checks ask some twenty times, so it is walked once."""
        return [node for node in self._nodes if isinstance(node, kind)]

    def neighbours(self) -> Iterator[tuple[Token, Token, Token]]:
        """Each token, between the one before it and the one after."""
        edge = Token("symbol", "", -1)
        return zip([edge, *self.tokens], self.tokens, [*self.tokens[1:], edge], strict=False)

    def target(self, source: exp.Expr) -> Relation | exp.CTE | None:
        return self._targets.get(id(source))

    def meant(self, name: exp.Expr) -> str:
        """A name as the server reads it. One that folds case does so only to ASCII letters."""
        if self.guard.dialect.folds_case and not name.args.get("quoted"):
            return name.name.encode().lower().decode()
        return name.name

    def key(self, name: exp.Expr) -> str:
        """Equal for two names that the server takes for the same."""
        return self.meant(name) if self.guard.dialect.folds_case else name.name.lower()

    def span(self, name: exp.Expr) -> tuple[int, int]:
        if "start" not in name.meta:
            raise restricted(f"This way of naming {name.name!r}")
        return name.meta["start"], name.meta["end"] + 1

    @cached_property
    def _nodes(self) -> list[exp.Expr]:
        return list(self.tree.walk())

    @cached_property
    def _targets(self) -> dict[int, Relation | exp.CTE]:
        return {id(table): target for table, target in self.tables}

    def _is_dummy(self, table: exp.Table) -> bool:
        return self.guard.dummy_table is not None and table.sql().lower() == self.guard.dummy_table

    def _relation(self, table: exp.Table) -> Relation:
        name, exact = self.meant(table.this), self.guard.dialect.folds_case
        namespaces = [self.meant(table.args["db"])] if table.db else [self.home, ""]
        if catalog := table.catalog.lower():
            namespaces.insert(0, f"{catalog}.{table.db}")
        found = next(filter(None, (self.access.find(n, name, exact) for n in namespaces)), None)
        if found and catalog and found.catalog not in ("", catalog):
            found = None
        if found and found.columns:
            return found
        written = ".".join(filter(None, (table.db, table.name)))
        if found or CATALOGUE.match(written.lower()) or CATALOGUE.match(name.lower()):
            raise restricted(f"Reading {written}")
        # The server is not asked: it would suggest names, and may know tables that we do not.
        raise QueryFailure("error", "unknown_table", f"no such table: {written}")

    def cte(self, table: exp.Table) -> exp.CTE | None:
        named = (
            cte
            for cte in self._ctes_in_reach(table)
            if self.key(cte.args["alias"].this) == self.key(table.this)
        )
        return None if table.db else next(named, None)

    def _ctes_in_reach(self, table: exp.Table) -> Iterator[exp.CTE]:
        """The innermost first."""
        for child, parent in _ascent(table):
            if isinstance(parent, exp.With) and isinstance(child, exp.CTE):
                if self.guard.sees_later_ctes(parent.recursive):
                    yield from parent.expressions
                    continue
                # A recursive CTE then sees itself only after its UNION.
                body = child.this
                recurs = isinstance(body, exp.Union) and _holds(body.expression, table)
                yield from parent.expressions[: (child.index or 0) + (parent.recursive and recurs)]
            elif (clause := parent.args.get("with_")) and clause is not child:
                yield from clause.expressions


def sources(select: exp.Expr) -> list[exp.Expr]:
    """The tables, subqueries and functions in one FROM clause, through any parentheses."""
    clauses = [select.args.get("from_"), *(select.args.get("joins") or ())]
    return [source for clause in clauses if clause for source in _unnested(clause.this)]


def enclosing_sources(node: exp.Expr) -> Iterator[list[exp.Expr]]:
    """The sources of each SELECT around a node, from the inside out."""
    for child, parent in _ascent(node):
        if isinstance(parent, exp.Select) and not isinstance(child, exp.With):
            yield sources(parent)


def _unnested(source: exp.Expr) -> list[exp.Expr]:
    is_parenthesis = isinstance(source, exp.Subquery) and not source.alias
    if is_parenthesis and isinstance(source.this, exp.Table | exp.Subquery):
        return [*_unnested(source.this), *sources(source)]
    return [source, *sources(source)]


def _ascent(node: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    while node.parent:
        yield node, node.parent
        node = node.parent


def _holds(outer: exp.Expr, node: exp.Expr) -> bool:
    return any(child is outer for child, _ in _ascent(node))
