"""The tables and columns that a gold query names."""

from typing import TYPE_CHECKING

from marsql_core.schema import Schema, Table

if TYPE_CHECKING:
    from sqlglot.optimizer.scope import Scope


def gold_columns(sql: str, schema: Schema) -> dict[str, list[str]] | None:
    """In the schema's own spelling, join keys included; None if the query cannot be parsed.

    `*` names no column. Neither does a name that no table has: Spider quotes strings that way.
    """
    # sqlglot is slow to import, and plain scoring does without it.
    import sqlglot
    from sqlglot import exp
    from sqlglot.optimizer.scope import traverse_scope

    tables = {table.name.casefold(): table for table in schema.tables}
    dialect = "postgres" if schema.dialect == "postgresql" else schema.dialect
    try:
        scopes = traverse_scope(sqlglot.parse_one(sql, dialect=dialect))
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None

    def sources(scope: "Scope") -> dict[str, Table]:
        found = {
            alias.casefold(): tables.get(f"{source.db}.{source.name}".casefold())
            or tables.get(source.name.casefold())
            for alias, source in scope.sources.items()
            if isinstance(source, exp.Table)
        }
        return {alias: table for alias, table in found.items() if table}

    named: dict[str, set[str]] = {}

    def note(scope: "Scope | None", qualifier: str, name: str) -> None:
        """Look in the query's own tables first, then in those of the queries around it."""
        while scope:
            matches = [
                (table.name, column.name)
                for alias, table in sources(scope).items()
                if qualifier.casefold() in ("", alias)
                for column in table.columns
                if column.name.casefold() == name.casefold()
            ]
            for table_name, column_name in matches:
                named.setdefault(table_name, set()).add(column_name)
            scope = None if matches else scope.parent

    for scope in scopes:
        for table in sources(scope).values():
            named.setdefault(table.name, set())
        for column in scope.find_all(exp.Column):
            note(scope, column.table, column.name)
        for join in scope.find_all(exp.Join):
            for shared in join.args.get("using") or []:
                note(scope, "", shared.name)
    return schema.only(named).column_names()
