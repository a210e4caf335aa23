"""Mistakes in a query that the database does not report, or reports in words that do not help."""

from collections.abc import Iterator

from sqlglot import exp

from marsql_core.contracts.schema import Schema
from marsql_core.prompting.schema_text import quote
from marsql_core.sql.tree import Names, ResolvedColumn, write
from marsql_generation.revision import nodes
from marsql_generation.revision.joining import JoinStep, join_steps, route

Column = tuple[str, str]


def nested_aggregates(tree: exp.Query, dialect: str) -> Iterator[str]:
    """Told only of a "misuse", a model moves the same expression from clause to clause."""
    for inner in tree.find_all(exp.AggFunc):
        outer = inner.find_ancestor(exp.AggFunc, exp.Select, exp.Window)
        if isinstance(outer, exp.Max | exp.Min) and not isinstance(outer.parent, exp.Window):
            order = "DESC" if isinstance(outer, exp.Max) else "ASC"
            yield (
                f"An aggregate cannot hold another, so {write(outer, dialect)} must go. To find "
                "that group, use no HAVING, and follow GROUP BY with "
                f"ORDER BY {write(inner, dialect)} {order} LIMIT 1."
            )
            return


def stray_joins(tree: exp.Query, schema: Schema) -> Iterator[str]:
    """Those that match the keys of two different things. Columns of no known key may well match."""
    known = join_steps(schema)
    kinds = _kinds(known)
    origins = {
        id(each.node): each.origins for each in Names(schema.column_names()).references(tree)
    }
    for condition in filter(nodes.equates_columns, tree.find_all(exp.EQ)):
        match origins.get(id(condition.left)), origins.get(id(condition.right)):
            case [ResolvedColumn() as left], [ResolvedColumn() as right] if (
                left.alias != right.alias
            ):
                ours, theirs = (kinds.get((side.table, side.column)) for side in (left, right))
                if ours and theirs and ours != theirs:
                    stray = f"{write(condition, schema.dialect)} matches keys of different things."
                    yield stray + _right_way(known, left.table, right.table, schema)


def _kinds(known: list[JoinStep]) -> dict[Column, frozenset[Column]]:
    """For each column of a key, all that keys make equal to it."""
    kinds: dict[Column, frozenset[Column]] = {}
    for step in known:
        for ours, theirs in step.columns:
            ends = (step.here, ours), (step.there, theirs)
            kind = frozenset(ends).union(*(kinds.get(end, ()) for end in ends))
            kinds |= dict.fromkeys(kind, kind)
    return kinds


def _right_way(known: list[JoinStep], start: str, goal: str, schema: Schema) -> str:
    if start == goal or not (way := route(known, {start: start}, goal)):
        return ""
    dialect = schema.dialect
    paths = {table.name: table.path for table in schema.tables}

    def written(table: str) -> str:
        return ".".join(quote(part, dialect) for part in paths[table])

    def join(step: JoinStep) -> str:
        on = step.condition(paths[step.here][-1], paths[step.there][-1], dialect)
        return f"JOIN {written(step.there)} ON {write(on, dialect)}"

    steps = " ".join(map(join, way[1]))
    return f" The way from {start} to {goal} is: {written(start)} {steps}"
