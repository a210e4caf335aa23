"""The tables and columns that a gold query names."""

from marsql_core.contracts.schema import Schema


def gold_columns(sql: str, schema: Schema) -> dict[str, list[str]] | None:
    """In the schema's own spelling, join keys included; None if the query cannot be parsed.

    `*` names no column. Neither does a name that no table has: Spider quotes strings that way.
    """
    # sqlglot is slow to import, and plain scoring does without it.
    from marsql_core.sql.tree import Names, parse

    if (tree := parse(sql, schema.dialect)) is None:
        return None
    names = schema.column_names()
    named = Names(names).named(tree)
    return {
        table: [column for column in columns if column in named[table]]
        for table, columns in names.items()
        if table in named
    }
