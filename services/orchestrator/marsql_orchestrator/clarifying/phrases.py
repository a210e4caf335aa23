"""An expression of SQL in English words."""

from sqlglot import exp

from marsql_core.knowledge import nouns
from marsql_core.sql.tree import Names

LONGEST = 90
_BETWEEN: dict[type[exp.Expr], str] = {
    exp.EQ: "is", exp.NEQ: "is not", exp.Is: "is", exp.Like: "is like", exp.ILike: "is like",
    exp.GT: "is over", exp.GTE: "is at least", exp.LT: "is under", exp.LTE: "is at most",
    exp.And: "and", exp.Or: "or", exp.DPipe: "with",
    exp.Add: "plus", exp.Sub: "minus", exp.Mul: "times", exp.Div: "over",
}  # fmt: skip
_BEFORE: dict[type[exp.Expr], str] = {
    exp.Sum: "the total", exp.Avg: "the average", exp.Max: "the highest", exp.Min: "the lowest",
    exp.Round: "rounded", exp.Neg: "minus", exp.Year: "the year of", exp.Month: "the month of",
}  # fmt: skip
_FORMATS = {"%Y": "year", "%m": "month", "%Y-%m": "month", "%d": "day", "%Y-%m-%d": "day"}
_SAY_LITTLE = ("id", "name", "title", "type", "code", "date", "description")
"""Such a column is named with its table."""


class Phraser:
    def __init__(self, tree: exp.Query, names: Names) -> None:
        self.tables = sorted(names.named(tree))
        self._outputs = tree.selects
        self._names = names
        self._origins = {id(r.node): r.origins[0] for r in names.references(tree) if r.origins}

    def __call__(self, node: exp.Expr) -> str:
        said = self._say(node)
        return f"{said[:LONGEST]}…" if said[LONGEST:] else said

    def columns(self, *nodes: exp.Expr) -> list[str]:
        found = (column for node in nodes for column in node.find_all(exp.Column, bfs=False))
        return list(dict.fromkeys(map(self._say, found)))

    def resolved(self, key: exp.Expr) -> exp.Expr:
        """The output that a key of GROUP BY or ORDER BY stands for, by its alias or its place."""
        for place, output in enumerate(self._outputs, 1):
            if key.sql().casefold() in (str(place), output.alias.casefold()):
                return output
        return key

    def _say(self, node: exp.Expr) -> str:
        say = self._say
        match node:
            case _ if node.is_star and not isinstance(node, exp.Query):
                return "everything"
            case exp.Column():
                return self._column(node)
            case exp.Literal():
                return f"“{node.name}”" if node.is_string else node.name
            case exp.Null():
                return "missing"
            case exp.Count():
                return self._count(node)
            case exp.Not():
                return self._negated(node.this.unnest())
            case exp.Between():
                return (
                    f"{say(node.this)} is from {say(node.args['low'])} to {say(node.args['high'])}"
                )
            case exp.In() if node.expressions:
                return f"{say(node.this)} is {' or '.join(map(say, node.expressions))}"
            case exp.In() | exp.Exists():
                return f"there are matching {self._rows_of(node)}"
            case exp.Select():
                return say(node.selects[0])
            case exp.Extract():
                return f"the {node.name.lower()} of {say(node.expression)}"
            case exp.TimeToStr() if period := _FORMATS.get(node.text("format")):
                return f"the {period} of {say(node.this)}"
            case exp.Binary() if word := _BETWEEN.get(type(node)):
                word = word.replace("is", "is not") if node.args.get("negate") else word
                return f"{say(node.left)} {word} {say(node.right)}"
            case _ if word := _BEFORE.get(type(node)):
                return f"{word} {say(node.this)}"
            case exp.Alias() | exp.Paren() | exp.Subquery() | exp.Cast() | exp.TsOrDsToTimestamp():
                return say(node.this)
        inside = ", ".join(say(each) for each in node.iter_expressions())
        name = nouns.spoken(node.name if isinstance(node, exp.Anonymous) else type(node).__name__)
        return f"{name} of {inside}" if inside else node.sql().lower()

    def _column(self, node: exp.Column) -> str:
        """With its table, where the name could be another's. A key means the same in each."""
        if (origin := self._origins.get(id(node))) is None:
            return nouns.spoken(node.name)
        said, thing = nouns.spoken(origin.column), nouns.singular(origin.table)
        having = [table for table in self._names.tables if self._names.column(table, origin.column)]
        is_shared = len(having) > 1 and not said.endswith("id")
        return (
            f"{thing} {said}" if (said in _SAY_LITTLE or is_shared) and thing not in said else said
        )

    def _count(self, node: exp.Count) -> str:
        if isinstance(node.this, exp.Distinct):
            return f"the number of different {nouns.plural(self._say(node.this.expressions[0]))}"
        if (
            node.this is None
            or node.this.is_leaf()
            or (said := self._say(node.this)).endswith("id")
        ):
            return "the count"
        return f"the count of {said}"

    def _negated(self, test: exp.Expr) -> str:
        said = self._say(test)
        if said.startswith("there are matching"):
            return said.replace("there are", "there are no", 1)
        if isinstance(test, exp.Predicate) and " is " in said:
            return said.replace(" is ", " is not ", 1)
        return f"it is not so that {said}"

    def _rows_of(self, query: exp.Expr) -> str:
        table = query.find(exp.Table)
        return nouns.plural(nouns.singular(table.name)) if table and table.name else "a list"
