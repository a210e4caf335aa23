"""Mending a query that cannot run, where only one repair makes sense.

Each repair changes the tree in place and says what it did, or leaves the tree and returns None.
"""

import re
from collections.abc import Iterator
from itertools import islice

from sqlglot import exp
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.optimizer.scope import Scope, traverse_scope

from marsql_core.contracts.schema import Schema
from marsql_core.sql.dialects import DIALECTS
from marsql_core.sql.tree import Names, Reference, ResolvedColumn, write
from marsql_generation.revision import nodes
from marsql_generation.revision.joining import join_steps, route
from marsql_generation.revision.spelling import close, only, same

MOST_REPAIRS = 16
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d(?P<clock>[ T][\d:.]+)?")


class Repairs:
    def __init__(self, schema: Schema, bridges: bool) -> None:
        self._bridges = bridges
        self.names = Names(schema.column_names())
        self._dialect = schema.dialect
        self._paths = {table.name: table.path for table in schema.tables}
        self._types = {(t.name, c.name): c.type.lower() for t in schema.tables for c in t.columns}
        self._join_steps = join_steps(schema)

    def apply(self, tree: exp.Query) -> list[str]:
        if (dialect := DIALECTS[self._dialect]).folds_case:
            normalize_identifiers(tree, dialect=dialect.sqlglot)
        repairs = iter(lambda: next(filter(None, self._attempts(tree)), ""), "")
        return list(islice(repairs, MOST_REPAIRS))

    def _attempts(self, tree: exp.Query) -> Iterator[str | None]:
        """The surest first. Lazy, since a repair outdates all that was looked up before it."""
        scopes = traverse_scope(tree)
        yield from (self._rename_table(scope) for scope in scopes)
        yield from map(self._move_aggregate, scopes)
        references = list(self.names.references(tree))
        unknown = [reference for reference in references if reference.unknown]
        here = [reference for reference in unknown if not self._names_another_table(reference)]
        yield from map(self._requalify, here)
        yield from (self._rejoin(reference, references) for reference in unknown)
        yield from (self._rename_column(reference, loosely=False) for reference in here)
        yield from (self._join_its_table(reference, references) for reference in unknown)
        yield from (self._rename_column(reference, loosely=True) for reference in here)
        yield from map(self._disambiguate, references)
        yield from map(self._recase, references)
        if DIALECTS[self._dialect].needs_typed_literals:
            yield from map(self._type_its_dates, references)

    def _rename_table(self, scope: Scope) -> str | None:
        tables = self.names.tables
        for node in scope.sources.values():
            if not isinstance(node, exp.Table) or not node.name:
                continue
            known = self.names.table(node)
            if known and not self._miscased(node.name, self._paths[known][-1]):
                continue
            if any(same(node.name, cte) or close(node.name, cte) for cte in scope.cte_sources):
                continue
            meant = (
                known
                or only(table for table in tables if same(node.name, table))
                or only(table for table in tables if self.names.column(table, node.name))
                or only(table for table in tables if close(node.name, table))
            )
            if meant:
                right = self._table(meant)
                qualifiers = {column.table.casefold() for column in scope.columns}
                if node.alias or node.name.casefold() in qualifiers:
                    right.set("alias", node.args.get("alias") or exp.TableAlias(this=node.this))
                node.replace(right)
                return f"read the table {node.name} as {meant}"
        return None

    def _names_another_table(self, reference: Reference) -> bool:
        """`city.name` where city is a table, but not one of this query's."""
        sources = self.names.sources(reference.scope)
        if reference.node.table.casefold() in map(str.casefold, sources):
            return False
        others = self.names.tables.keys() - sources.values()
        return any(same(reference.node.table, table) for table in others)

    def _requalify(self, reference: Reference) -> str | None:
        """The column is in one of the query's tables, but not in the one that is named."""
        node = reference.node
        if node.find_ancestor(exp.Join, exp.Select) is not node.parent_select:
            return None  # in a join's condition, this would compare a table with itself
        origin = only(self.names.origins(reference.scope, "", node.name))
        own = origin and origin.alias in reference.scope.sources  # and not an outer query's
        return self._point(node, origin) if origin and own else None

    def _rejoin(self, reference: Reference, references: list[Reference]) -> str | None:
        """A join on a column that is not there, where the keys give one way to the others."""
        join = reference.node.find_ancestor(exp.Join, exp.Select)
        if not isinstance(join, exp.Join) or not nodes.equates_columns(join.args.get("on")):
            return None
        sources, alias = self.names.sources(reference.scope), join.this.alias_or_name
        if alias not in sources:
            return None
        before = dict(list(sources.items())[: list(sources).index(alias)])
        match route(self._join_steps, before, sources[alias]):
            case start, [step]:
                join.set("on", step.condition(start, alias, self._dialect))
                return f"joined {sources[alias]} by its key"
            case start, [first, second] if self._bridges and first.there not in sources.values():
                bridge = self._table(first.there)
                on = first.condition(start, bridge.name, self._dialect)
                join.set("on", second.condition(bridge.name, alias, self._dialect))
                select = reference.scope.expression
                self._qualify(reference.scope, references)
                joins = list(select.args["joins"])
                joins.insert(join.index or 0, exp.Join(this=bridge, on=on, side=join.side or None))
                select.set("joins", joins)
                return f"joined {sources[alias]} through {first.there}"
        return None

    def _rename_column(self, reference: Reference, loosely: bool) -> str | None:
        node, sources = reference.node, self.names.sources(reference.scope)
        named = {a: t for a, t in sources.items() if a.casefold() == node.table.casefold()}
        origin = only(
            ResolvedColumn(alias, table, column)
            for alias, table in (named or sources).items()
            for column in self.names.tables[table]
            if (close(node.name, column, table) if loosely else same(node.name, column))
        )
        if origin and len(sources) == 1 and not node.table:
            origin = ResolvedColumn("", origin.table, origin.column)
        return self._point(node, origin) if origin else None

    def _join_its_table(self, reference: Reference, references: list[Reference]) -> str | None:
        node, scope = reference.node, reference.scope
        select, sources = scope.expression, self.names.sources(scope)
        holders = [
            table
            for table in self.names.tables
            if table not in sources.values() and self.names.column(table, node.name)
        ]
        home = only(table for table in holders if same(node.table, table)) or only(holders)
        way = route(self._join_steps, sources, home) if home else None
        if not way or not isinstance(select, exp.Select) or select.is_star:
            return None
        self._qualify(scope, references)
        alias, steps = way
        for step in steps:
            table = self._table(step.there)
            on = step.condition(alias, table.name, self._dialect)
            select.append("joins", exp.Join(this=table, on=on))
            alias = table.name
        node.set("table", nodes.identifier(alias, self._dialect))
        return f"joined {home} for {node.name}"

    def _qualify(self, scope: Scope, references: list[Reference]) -> None:
        """What was clear before a table is joined must stay so."""
        for other in references:
            if other.scope is scope and not other.node.table and len(other.origins) == 1:
                other.node.set("table", nodes.identifier(other.origins[0].alias, self._dialect))

    def _disambiguate(self, reference: Reference) -> str | None:
        """A name in two tables is one value where an inner join makes the two equal."""
        if len(reference.origins) != 2:
            return None
        both = {(o.alias.casefold(), o.column.casefold()) for o in reference.origins}
        for join in reference.scope.find_all(exp.Join):
            on = join.args.get("on")
            if on and nodes.equates_columns(on) and not join.side:
                sides = {(c.table.casefold(), c.name.casefold()) for c in on.find_all(exp.Column)}
                if sides == both:
                    return self._point(reference.node, reference.origins[0])
        return None

    def _recase(self, reference: Reference) -> str | None:
        node, origin = reference.node, only(reference.origins)
        if origin and not reference.derived and self._miscased(node.name, origin.column):
            return self._point(node, ResolvedColumn(node.table, origin.table, origin.column))
        return None

    def _type_its_dates(self, reference: Reference) -> str | None:
        origin, test = only(reference.origins), reference.node.parent
        is_moment = origin and self._types[origin.table, origin.column].startswith(
            ("date", "timestamp")
        )
        if is_moment and isinstance(test, exp.Predicate) and not isinstance(test, exp.Like):
            for text in test.iter_expressions():
                if text.is_string and (moment := _MOMENT.fullmatch(text.name)):
                    kind = "TIMESTAMP" if moment["clock"] else "DATE"
                    text.replace(exp.cast(exp.Literal.string(text.name.replace("T", " ")), kind))
                    return f"read '{text.name}' as a {kind.lower()}"
        return None

    def _miscased(self, name: str, known: str) -> bool:
        return DIALECTS[self._dialect].folds_case and name != known

    def _move_aggregate(self, scope: Scope) -> str | None:
        """An aggregate in WHERE belongs in HAVING, or with no groups, in a subquery."""
        select = scope.expression
        for aggregate in scope.find_all(exp.AggFunc):
            where = aggregate.find_ancestor(exp.Where, exp.Select, exp.Window)
            if not isinstance(select, exp.Select) or where is not select.args.get("where", scope):
                continue
            assert where is not None
            text = write(aggregate, self._dialect)
            term = next(t for t in nodes.terms(where.this) if aggregate in t.walk())
            plain = [c for c in term.find_all(exp.Column) if not c.find_ancestor(exp.AggFunc)]
            if group := select.args.get("group"):
                if not where.find(exp.Or) and all(c in group.expressions for c in plain):
                    nodes.cut(term)
                    select.having(term.copy(), copy=False)
                    return f"moved {text} to HAVING"
            elif (
                term is where.this
                and isinstance(term, exp.Binary)
                and isinstance(term.left, exp.Column)
                and term.right is aggregate
                and (source := select.args.get("from_"))
                and not select.args.get("joins")
            ):
                aggregate.replace(exp.select(aggregate.copy()).from_(source.this.copy()).subquery())
                return f"computed {text} in a subquery"
        return None

    def _table(self, name: str) -> exp.Table:
        *namespace, last = (nodes.identifier(part, self._dialect) for part in self._paths[name])
        return exp.Table(this=last, **dict(zip(("db", "catalog"), namespace[::-1], strict=False)))

    def _point(self, node: exp.Column, origin: ResolvedColumn) -> str:
        right = nodes.column(origin.alias, origin.column, self._dialect)
        node.replace(right)
        return f"read {write(node, self._dialect)} as {write(right, self._dialect)}"
