"""Whether a query that finds nothing looks for texts that are in the data."""

from sqlglot import exp

from marsql_core.contracts.results import Result
from marsql_core.contracts.schema import Schema
from marsql_core.sql.tree import Names, parse_as_run

_MISSING = ("similar_value", "value_elsewhere", "no_such_value")


def values_are_stored(sql: str, schema: Schema, hinted: Result) -> bool | None:
    """`hinted` is the query's result with the sandbox's hints. None where those cannot tell.

    The sandbox looks up only a text that is compared with a table's own column. One with no letter
    is a number or a date, which need not be stored to be meant.
    """
    if any(hint.code in _MISSING for hint in hinted.hints):
        return False
    names = Names(schema.column_names())
    if not hinted.ok or (tree := parse_as_run(sql, schema.dialect, names)) is None:
        return None
    own = {id(reference.node) for reference in names.references(tree) if reference.origins}
    for test in tree.find_all(exp.EQ, exp.In, exp.Like, exp.ILike):
        sides = list(test.iter_expressions())
        is_looked_up = any(id(side) in own for side in sides) and all(
            isinstance(side, exp.Column | exp.Literal | exp.Query) for side in sides
        )
        if not is_looked_up and any(map(_holds_text, sides)):
            return None
    return True


def _holds_text(side: exp.Expr) -> bool:
    """As it stands, or in a call such as `LOWER('x')`. A date's format is no such text."""
    if isinstance(side, exp.Query) or side.find(exp.Column):
        return False
    return any(
        each.is_string and any(map(str.isalpha, each.name)) for each in side.find_all(exp.Literal)
    )
