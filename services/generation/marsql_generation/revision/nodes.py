"""Building and cutting the pieces of a syntax tree."""

from sqlglot import exp

from marsql_core.prompting.schema_text import quote


def identifier(name: str, dialect: str) -> exp.Identifier:
    return exp.to_identifier(name, quoted=quote(name, dialect) != name)


def column(alias: str, name: str, dialect: str) -> exp.Column:
    return exp.column(identifier(name, dialect), identifier(alias, dialect) if alias else None)


def terms(condition: exp.Expr) -> list[exp.Expr]:
    """The parts that AND and OR combine."""
    condition = condition.unnest() if isinstance(condition, exp.Paren) else condition
    if isinstance(condition, exp.And | exp.Or):
        return terms(condition.left) + terms(condition.right)
    return [condition]


def cut(term: exp.Expr) -> None:
    """Remove one term of a WHERE, and the clause if that was its last."""
    parent = term.parent
    assert parent is not None
    if isinstance(parent, exp.And):
        parent.replace(parent.right if term is parent.left else parent.left)
    elif isinstance(parent, exp.Paren):
        cut(parent)
    else:
        parent.pop()


def equates_columns(condition: exp.Expr | None) -> bool:
    return isinstance(condition, exp.EQ) and all(
        isinstance(side, exp.Column) for side in (condition.left, condition.right)
    )
