"""What is asked of DuckDB's catalogue."""

from marsql_sandbox.worker.catalogue import CatalogueQueries, literals

# Not one that shares its name with a built-in function, which a query could then call as well.
TABLE_MACROS = """
    SELECT lower(function_name) FROM system.main.duckdb_functions()
    WHERE function_type IN ('table', 'table_macro')
    GROUP BY 1 HAVING NOT bool_or(internal OR function_type = 'table')
"""


def catalogue(schemas: tuple[str, ...]) -> CatalogueQueries:
    chosen = "database_name = current_database()"
    if schemas:
        chosen += f" AND schema_name IN ({literals(schemas)})"
    relations = f"""
        SELECT schema_name, table_name, schema_name = current_schema() AS home, false AS view,
            true, comment, NULL
        FROM duckdb_tables() WHERE {chosen} AND NOT internal
        UNION ALL
        SELECT schema_name, view_name, schema_name = current_schema(), true, false, comment, sql
        FROM duckdb_views() WHERE {chosen} AND NOT internal
        ORDER BY home DESC, schema_name, view, table_name
    """
    # A generated column's expression is listed as its default. A real default names no column.
    columns = f"""
        SELECT schema_name, table_name, column_name, data_type, is_nullable, comment,
            column_default
        FROM duckdb_columns() WHERE {chosen} AND column_name IS NOT NULL
        ORDER BY column_index
    """
    # A foreign key cannot leave its namespace.
    keys = f"""
        SELECT schema_name, table_name, constraint_index, constraint_column_names[place],
            schema_name, referenced_table, referenced_column_names[place]
        FROM duckdb_constraints(), generate_series(1, len(constraint_column_names)) AS part(place)
        WHERE {chosen} AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')
        ORDER BY schema_name, table_name, constraint_index, place
    """
    return CatalogueQueries(relations, columns, keys)
