"""What a precedent's query says about the schema."""

from collections.abc import Sequence

from marsql_core.contracts.answers import Grounding
from marsql_core.contracts.ports import Grounded, Precedent, Relevance
from marsql_core.contracts.schema import Schema
from marsql_core.sql.tree import Names, parse_as_run

NAMED = 0.5
"""The least probability of a table or column that a precedent names: neither owed nor doubted."""
UNNAMED = 0.02


def needs(precedent: Precedent, schema: Schema) -> dict[str, set[str]] | None:
    """Its tables and columns; None if one has since been dropped or hidden."""
    names = Names(schema.column_names())
    if (tree := parse_as_run(precedent.sql, schema.dialect, names)) is None:
        return {}  # it ran once, so only our parser is at fault
    return None if names.lacks_any(tree) else names.named(tree)


def widened(grounded: Grounded, precedents: Sequence[Precedent], schema: Schema) -> Grounded:
    """With all that the precedents name, so that the model can do as they did."""
    whole, tables = schema.column_names(), dict(grounded.grounding.tables)
    relevance, answerable = dict(grounded.relevance), grounded.answerable
    for precedent in (each for each in precedents if each.sql):
        answerable = max(answerable, NAMED)
        for table, columns in (needs(precedent, schema) or {}).items():
            kept = {*tables.get(table, ()), *columns} or {whole[table][0]}
            tables[table] = [name for name in whole[table] if name in kept]
            if grounded.relevance:
                unseen = Relevance(table=0, columns=dict.fromkeys(whole[table], UNNAMED))
                relevance[table] = _raised(relevance.get(table, unseen), columns)
    return grounded.replace(
        grounding=Grounding(tables=tables), relevance=relevance, answerable=answerable
    )


def _raised(known: Relevance, named: set[str]) -> Relevance:
    columns = {name: max(p, NAMED * (name in named)) for name, p in known.columns.items()}
    return Relevance(table=max(known.table, NAMED), columns=columns)
