"""PostgreSQL."""

import os
from itertools import cycle

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.kind import DatabaseKind, Endpoints

_RESERVED = """
    analyse analyze asymmetric authorization binary collation concurrently current_catalog
    current_role current_schema deferrable do freeze ilike initially isnull localtime localtimestamp
    notnull overlaps placing session_user similar symmetric system_user tablesample trailing
    variadic verbose
"""


class Postgresql(DatabaseKind):
    title = "PostgreSQL"
    sqlglot = "postgres"
    plain_name = "[a-z_][a-z0-9_]*"
    reserved_words = DatabaseKind.reserved_words | word_set(_RESERVED)
    default_namespace = "public"
    folds_case = True
    needs_double_quotes = True
    connection = f"{__name__}.connection:PostgresConnection"
    guard_class = f"{__name__}.guard:PostgresGuard"
    schemes = ("postgres",)
    is_server = True
    driver, extra, driver_scheme = "psycopg", "postgres", "postgresql+psycopg"
    rechecks_rules = True

    def endpoints(self, url: str, schemas: tuple[str, ...]) -> Endpoints:
        from marsql_sandbox.worker.server import driver_options

        options = driver_options(url)

        def option(name: str, variable: str) -> str:
            return str(options.get(name) or os.environ.get(variable, ""))

        hosts = option("hostaddr", "PGHOSTADDR") or option("host", "PGHOST")
        ports = cycle(option("port", "PGPORT").split(","))
        user = option("user", "PGUSER") or os.environ.get("USER", "")
        database = option("dbname", "PGDATABASE") or user
        return [(host, next(ports) or "5432") for host in hosts.split(",")], {database}


POSTGRESQL = Postgresql()
