"""Gold SQL in one spelling, so that a model spends nothing on the habits of its authors."""

from sqlglot import exp
from sqlglot.optimizer.scope import Scope, traverse_scope

from marsql_core.contracts.schema import Schema
from marsql_core.sql.tree import Names, parse_as_run, write
from marsql_generation.revision.nodes import column, identifier


def tidy(sql: str, schema: Schema) -> str:
    """One line, names as the schema spells them, and no alias that the query can do without.

    What cannot be parsed comes back as it is. The caller checks that the result is the same.
    """
    tree = tidy_tree(sql, schema)
    return text(tree, schema.dialect) if tree else sql


def tidy_tree(sql: str, schema: Schema) -> exp.Query | None:
    names, dialect = Names(schema.column_names()), schema.dialect
    if not (tree := parse_as_run(sql, dialect, names)):
        return None
    paths = {table.name: table.path for table in schema.tables}
    references = list(names.references(tree))
    # Where a name is shared or reaches into an outer query, the aliases may carry the meaning.
    if any(
        not r.derived and not (len(r.origins) == 1 and r.origins[0].alias in r.scope.sources)
        for r in references
    ) or any(star.table for star in tree.find_all(exp.Column) if star.is_star):
        return tree

    for scope in traverse_scope(tree):
        tables = names.sources(scope)
        if not _is_plain(scope, tables, paths):
            continue
        for reference in references:
            here = reference.scope.expression is scope.expression
            if here and reference.origins and not reference.derived:
                [origin] = reference.origins
                qualifier = paths[origin.table][-1] if len(tables) > 1 else ""
                reference.node.replace(column(qualifier, origin.column, dialect))
        for alias, table in tables.items():
            node = scope.sources[alias]
            assert isinstance(node, exp.Table)
            node.set("this", identifier(paths[table][-1], dialect))
            node.set("alias", None)
    return tree


def _is_plain(scope: Scope, tables: dict[str, str], paths: dict[str, tuple[str, ...]]) -> bool:
    """It reads tables of the schema alone, and no two of one name."""
    return len({paths[table][-1] for table in tables.values()}) == len(scope.references)


def text(tree: exp.Expr, dialect: str) -> str:
    """sqlglot writes `NOT a IN b`, which no person does."""
    holder = exp.Tuple(expressions=[tree.copy()])
    for negation in reversed(list(holder.find_all(exp.Not))):
        if isinstance(test := negation.this, exp.In | exp.Between | exp.Like):
            left = write(test.this, dialect)
            negation.replace(exp.var(f"{left} NOT{write(test, dialect).removeprefix(left)}"))
    return write(holder.expressions[0], dialect)
