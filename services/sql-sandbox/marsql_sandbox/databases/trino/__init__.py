"""Trino, and the warehouses and lakes behind it."""

from typing import TYPE_CHECKING, Any

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.kind import DatabaseKind, Endpoints

if TYPE_CHECKING:
    from marsql_core.settings.sections import DatabaseSettings, Limits

_RESERVED = """
    at auto cube current_catalog current_path current_role current_schema deallocate describe
    execute extract grouping json_array json_exists json_object json_query json_table json_value
    listagg localtime localtimestamp normalize prepare recursive rollup skip trim uescape unnest
"""


class Trino(DatabaseKind):
    title = "Trino SQL"
    sqlglot = "trino"
    reserved_words = DatabaseKind.reserved_words | word_set(_RESERVED)
    default_namespace = "default"
    needs_double_quotes = True
    needs_typed_literals = True
    bills_for_scans = True
    connection = f"{__name__}.connection:TrinoConnection"
    guard_class = f"{__name__}.guard:TrinoGuard"
    is_server = True
    driver = extra = driver_scheme = "trino"
    rechecks_rules = True
    slowness = 4
    survey_rest_s = 60.0

    def options(self, settings: "DatabaseSettings", limits: "Limits") -> dict[str, Any]:
        return settings.model_dump(include={"max_scan_bytes", "timezone"})

    def endpoints(self, url: str, schemas: tuple[str, ...]) -> Endpoints:
        """Any catalogue can be queried through any URL, so a cluster is one database."""
        from marsql_sandbox.databases.trino.address import TrinoAddress

        address = TrinoAddress.of(url)
        return [(address.host, str(address.port))], set()


TRINO = Trino()
