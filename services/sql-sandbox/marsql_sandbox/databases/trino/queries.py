"""What is asked of Trino's catalogues."""

from collections import defaultdict
from collections.abc import Callable, Collection

from marsql_sandbox.databases.trino.address import TrinoAddress
from marsql_sandbox.worker.catalogue import CatalogueQueries, literals, quoted
from marsql_sandbox.worker.wire import Unreadable


class TrinoCatalogues:
    """A namespace is a schema of the URL's catalogue, or else `catalogue.schema`."""

    def __init__(self, address: TrinoAddress, schemas: tuple[str, ...]) -> None:
        self._address = address
        self._schemas: defaultdict[str, list[str]] = defaultdict(list)
        for namespace in schemas or [address.schema or ""]:
            catalog, schema = self.parts(namespace.lower())
            if not catalog:
                raise Unreadable("its URL names no catalogue: write trino://HOST/CATALOGUE/SCHEMA")
            self._schemas[catalog] += [schema] if schema else []

    def parts(self, namespace: str) -> tuple[str, str]:
        catalog, dot, schema = namespace.partition(".")
        return (catalog, schema) if dot else (self._address.catalog or "", namespace)

    def queries(self, tables: Collection[str] = ()) -> CatalogueQueries:
        """Of all the tables, or only of those with these names."""

        def relations(catalog: str) -> str:
            name, standard = literals([catalog]), f"{quoted(catalog)}.information_schema"
            is_home = catalog == self._address.catalog
            default = (
                f"table_schema = {literals([self._address.schema or ''])}" if is_home else "false"
            )
            ours = self._chosen(catalog, tables)
            named = f"catalog_name = {name} AND {self._chosen(catalog, tables, 'schema_name')}"
            return f"""
                SELECT {self._namespace(catalog)}, table_name, {default},
                    table_type = 'VIEW' OR definition IS NOT NULL,
                    table_type <> 'VIEW' AND definition IS NULL, comment, definition
                FROM (SELECT * FROM {standard}.tables WHERE {ours})
                LEFT JOIN (
                    SELECT schema_name table_schema, table_name, comment
                    FROM system.metadata.table_comments WHERE {named}
                ) USING (table_schema, table_name)
                LEFT JOIN (
                    SELECT table_schema, table_name, view_definition definition
                    FROM {standard}.views WHERE {ours}
                    UNION ALL
                    SELECT schema_name, name, definition FROM system.metadata.materialized_views
                    WHERE catalog_name = {name} AND {self._chosen(catalog, (), "schema_name")}
                ) USING (table_schema, table_name)"""

        def columns(catalog: str) -> str:
            # `extra_info` says "partition key", which is what a cheap query filters on.
            return f"""
                SELECT {self._namespace(catalog)} namespace, table_name, column_name, data_type,
                    is_nullable = 'YES' nullable, ordinal_position,
                    concat_ws('; ', comment, extra_info) comment
                FROM {quoted(catalog)}.information_schema.columns
                WHERE {self._chosen(catalog, tables)}"""

        listed = "namespace, table_name, column_name, data_type, nullable, comment, NULL"
        return CatalogueQueries(
            relations=f"SELECT * FROM ({self._each(relations)}) ORDER BY 3 DESC, 1, 4, 2",
            columns=f"SELECT {listed} FROM ({self._each(columns)}) ORDER BY 1, 2, ordinal_position",
        )

    def _each(self, query: Callable[[str], str]) -> str:
        return " UNION ALL ".join(map(query, self._schemas))

    def _namespace(self, catalog: str) -> str:
        prefix = "" if catalog == self._address.catalog else f"{catalog}."
        return f"{literals([prefix])} || table_schema"

    def _chosen(self, catalog: str, tables: Collection[str], schema: str = "table_schema") -> str:
        schemas = self._schemas[catalog]
        chosen = (
            f"{schema} IN ({literals(schemas)})" if schemas else f"{schema} <> 'information_schema'"
        )
        return f"{chosen} AND table_name IN ({literals(tables)})" if tables else chosen
