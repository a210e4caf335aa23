"""Keeping secrets out of the index: single values, and columns that are made from secret ones."""

from marsql_sandbox.worker import jobs
from marsql_sandbox.worker.index.file import IndexPlace
from marsql_sandbox.worker.secrecy import looks_secret, names_secret
from marsql_sandbox.worker.wire import DataSource, Row

MOSTLY = 0.75
"""Where over this share of a column's values look secret, the rest miss the pattern by chance."""


def harmless(place: IndexPlace, rows: list[Row]) -> list[str]:
    """Each row is a value, followed by its name if the place is `named_by` a column."""
    if place.not_secret:
        return [row[0] for row in rows]
    kept = [row for row in rows if not looks_secret(row[0], place.is_identifier)]
    if place.named_by:
        return [value for value, name in kept if not names_secret(str(name))]
    return [row[0] for row in kept] if len(rows) - len(kept) <= MOSTLY * len(rows) else []


def not_derived(
    source: DataSource, places: list[IndexPlace], secrets: set[tuple[str, str]]
) -> list[IndexPlace]:
    """The places that would stay visible if the secret columns were hidden.

    A view or a generated column can show a password under any name, and in any form.
    """
    from marsql_sandbox.worker.guard.rules import apply_rules

    tables = jobs.on_connection(
        source, jobs.LOCK_WAIT_S, lambda connection: connection.describe(None, for_rules=True)
    )
    rules = [
        f"{table['name']}.{column['name']}"
        if table.get("namespace")
        else f"{table['home']}.{table['name']}.{column['name']}"
        for table in tables
        for column in table["columns"]
        if (table["name"], column["name"]) in secrets
    ]
    visible, _ = apply_rules(tables, rules, source.kind.guard)
    safe = {(table["name"], column["name"]) for table in visible for column in table["columns"]}
    return [place for place in places if place.not_secret or (place.table, place.column) in safe]
