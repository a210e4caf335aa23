"""What a query does, as phrases that can be compared with another query's."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sqlglot import exp

from marsql_core.contracts.schema import Schema
from marsql_core.knowledge import nouns
from marsql_core.sql.tree import Names, parse_as_run
from marsql_orchestrator.clarifying.phrases import Phraser

KINDS = (
    "condition", "output", "group", "combine", "limit", "order", "repeats", "outer", "table", "link"
)  # fmt: skip
"""The most telling first."""
_COMBINED = {
    exp.Union: "those that meet either",
    exp.Intersect: "only those that meet both",
    exp.Except: "leaving out those that meet the second",
}


@dataclass(frozen=True)
class QueryPart:
    kind: str
    phrase: str
    absence: str = field(default="", compare=False)
    """How to say that a query lacks it."""
    columns: tuple[str, ...] = field(default=(), compare=False)

    @property
    def shape(self) -> str:
        """The phrase, whichever columns it names."""
        shape = self.phrase
        for column in sorted(self.columns, key=len, reverse=True):
            shape = shape.replace(column, "\0")
        return shape


def parts_of(sql: str, schema: Schema) -> list[QueryPart]:
    """Empty for a query that cannot be parsed."""
    names = Names(schema.column_names())
    if (tree := parse_as_run(sql, schema.dialect, names)) is None:
        return []
    try:
        return list(dict.fromkeys(_parts(tree, Phraser(tree, names))))
    except RecursionError:
        return []


def _parts(tree: exp.Query, say: Phraser) -> Iterator[QueryPart]:
    def part(kind: str, phrase: str, *nodes: exp.Expr, absence: str = "") -> QueryPart:
        return QueryPart(kind, phrase, absence, tuple(say.columns(*nodes)))

    for output in tree.selects:
        yield part("output", say(output), output, absence=f"not showing {say(output)}")
    for clause in tree.find_all(exp.Where, exp.Having, exp.Join, bfs=False):
        whole = clause.args.get("on") if isinstance(clause, exp.Join) else clause.this
        for test in _conjuncts(whole):
            if _is_link(test):
                yield part("link", " to ".join(sorted(say.columns(test))), test)
            elif not isinstance(test, exp.Boolean):
                # A rival without this subquery may well do the same by a join, or by EXCEPT.
                absence = "" if test.find(exp.Select) else f"whether or not {say(test)}"
                yield part("condition", say(test), test, absence=absence)
    for group in tree.find_all(exp.Group):
        keys = [say.resolved(key) for key in group.expressions]
        yield part(
            "group", f"for each {_listed(list(map(say, keys)))}", *keys, absence="not grouped"
        )
    for operation in tree.find_all(exp.SetOperation):
        yield part("combine", _COMBINED[type(operation)])
    for ordered in (order.expressions if (order := tree.args.get("order")) else [])[:2]:
        key, first = say.resolved(ordered.this), "highest" if ordered.args.get("desc") else "lowest"
        yield part("order", f"by {say(key)}, {first} first", key, absence="in any order")
    if (limit := tree.args.get("limit")) and (count := limit.find(exp.Literal)):
        yield part("limit", f"only the first {count.name}", absence="all of them")
    if tree.args.get("distinct"):
        yield part("repeats", "each only once", absence="with repeats")
    for join in tree.find_all(exp.Join):
        if join.side and isinstance(join.this, exp.Table):
            thing = nouns.singular(join.this.name)
            yield part("outer", f"even with no {thing}", absence=f"only with some {thing}")
    for table in say.tables:
        things = nouns.plural(nouns.singular(table))
        yield part("table", things, absence=f"not going by {things}")


def _conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    if condition is None:
        return []
    bare = condition.unnest()
    return list(bare.flatten()) if isinstance(bare, exp.And) else [bare]


def _is_link(test: exp.Expr) -> bool:
    sides = test.this, test.args.get("expression")
    return isinstance(test, exp.EQ) and all(isinstance(side, exp.Column) for side in sides)


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
