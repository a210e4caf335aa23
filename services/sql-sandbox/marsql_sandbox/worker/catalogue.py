"""From a few queries on an engine's catalogue to a description, with example values."""

import re
import time
from collections.abc import Callable, Iterable
from itertools import groupby
from typing import NamedTuple

from marsql_sandbox.databases.connection import DatabaseConnection
from marsql_sandbox.worker.documents import LONGEST_SAMPLED, json_keys
from marsql_sandbox.worker.values import to_json
from marsql_sandbox.worker.wire import Fields, OutOfTime, QueryFailure, Row, Unreadable

CATALOGUE_S = 100.0
SAMPLING_A_TABLE_S = 1.0
SAMPLED_ROWS = 100
EXAMPLES = 3
EXAMPLE_CHARACTERS = 64
MOST_ARGUMENTS = 100
"""Of a function, in PostgreSQL."""

Path = tuple[str, str]
"""A namespace, and a table in it."""


def enum_labels(declared: str) -> list[str]:
    """Of a type that spells them out, as `ENUM('new', 'paid')` and MySQL's `set` do."""
    if not re.match(r"(enum|set)\(", declared, re.IGNORECASE):
        return []
    return [label.replace("''", "'") for label in re.findall("'((?:[^']|'')*)'", declared)]


class CatalogueQueries(NamedTuple):
    """How to ask one engine. The rows of each query start with a namespace and a table."""

    relations: str
    """Then: in the default namespace?, a view?, are its rows stored here?, comment, definition."""
    columns: str
    """Then: name, type, nullable?, comment, expression. In order, and only the readable."""
    keys: str | None = None
    """Then: key, column, and the namespace, table and column referred to. In order.

    A primary key refers to nothing.
    """
    parents: str | None = None
    """Then: the namespace and table inherited from."""
    withheld: str | None = None
    """Then: a column that the account may not read."""
    labels: str | None = None
    """Then: a column, and a label of its enumerated type. In order."""
    labels_in: Callable[[str], list[str]] = enum_labels
    """Those that a declared type spells out."""


def ask(connection: DatabaseConnection, sql: str, seconds: float = CATALOGUE_S) -> list[Row]:
    with connection.read(sql, False, time.monotonic() + seconds) as (_, rows):
        return list(rows)


def quoted(*names: str, mark: str = '"') -> str:
    return ".".join(mark + name.replace(mark, mark * 2) + mark for name in names)


def literals(texts: Iterable[str]) -> str:
    return ", ".join(quoted(text, mark="'") for text in texts)


def bare_name(table: Fields) -> str:
    """A described table's name within its namespace."""
    name: str = table["name"]
    return name.removeprefix(f"{table['namespace']}.") if table.get("namespace") else name


def path_of(home: str, name: str, catalog: str = "") -> tuple[str, ...]:
    """The identifiers that name a table whatever the default namespace is."""
    return (catalog, home.removeprefix(f"{catalog}."), name) if catalog else (home, name)


def describe(
    connection: DatabaseConnection, catalogue: CatalogueQueries, examples_until: float | None
) -> list[Fields]:
    relations = _listed(connection, catalogue.relations)
    tables = _tables(relations)
    _add_columns(tables, _listed(connection, catalogue.columns))
    _add_labels(tables, _listed(connection, catalogue.labels), catalogue.labels_in)
    _add_keys(tables, _listed(connection, catalogue.keys))
    for home, table, *parent in _listed(connection, catalogue.parents):
        if (home, table) in tables:
            tables[home, table].setdefault("parents", []).append(parent)
    for home, table, column in _listed(connection, catalogue.withheld):
        if (home, table) in tables:
            tables[home, table].setdefault("withheld", []).append(column)

    # Other relations are not sampled: a view's first row may cost a scan of all that it reads.
    for home, table, _, _, stored, *_ in relations:
        left = (examples_until or 0) - time.monotonic()
        if stored and left > 0 and (columns := tables[home, table]["columns"]):
            sql = _sampling_query(connection, (home, table), columns)
            seconds = min(left, SAMPLING_A_TABLE_S * connection.source.kind.slowness)
            _add_examples(columns, _sample(connection, sql, seconds))
            _add_json_keys(connection, (home, table), columns, seconds)
    # A view that is broken has no columns, and neither has a table that may not be read.
    return [table for table in tables.values() if table["columns"] or "withheld" in table]


def _tables(relations: list[Row]) -> dict[Path, Fields]:
    qualified = {f"{home}.{table}" for home, table, default, *_ in relations if not default}
    tables: dict[Path, Fields] = {}
    for home, table, default, view, _, comment, definition in relations:
        # A table named "a.b" gives way to the table b in the namespace a.
        bare = default and table not in qualified
        tables[home, table] = {
            "name": table if bare else f"{home}.{table}",
            "namespace": None if bare else home,
            "home": home,
            "kind": "view" if view else "table",
            "description": comment or None,
            "columns": [],
            "primary_key": [],
            "foreign_keys": [],
        } | ({"definition": definition or None} if view else {})
    return tables


def _add_columns(tables: dict[Path, Fields], columns: list[Row]) -> None:
    for home, owner, name, declared, nullable, comment, expression in columns:
        if table := tables.get((home, owner)):
            column = {"name": name, "type": declared, "nullable": bool(nullable)}
            table["columns"].append(column | {"description": comment or None})
            if expression:
                table.setdefault("generated", {})[name] = expression


def _add_labels(
    tables: dict[Path, Fields], listed: list[Row], labels_in: Callable[[str], list[str]]
) -> None:
    by_column = {
        place: [row[3] for row in rows] for place, rows in groupby(listed, lambda row: row[:3])
    }
    for path, table in tables.items():
        for column in table["columns"]:
            if labels := by_column.get((*path, column["name"])) or labels_in(column["type"]):
                column["labels"] = labels


def _listed(connection: DatabaseConnection, sql: str | None) -> list[Row]:
    """A name or a comment that is not UTF-8 must not spoil the whole description."""
    return [tuple(map(to_json, row)) for row in ask(connection, sql)] if sql else []


def _add_keys(tables: dict[Path, Fields], parts: list[Row]) -> None:
    def spelled(path: Path, names: tuple[str, ...]) -> list[str] | None:
        """The table's own spelling of these columns, if it is described and has them all."""
        own = [column["name"] for column in tables[path]["columns"]] if path in tables else []
        spellings = {name.lower(): name for name in own} | {name: name for name in own}
        found = [spellings.get(name) or spellings.get(name.lower()) for name in names]
        return None if None in found else list(map(str, found))

    for (home, table, _), rows in groupby(parts, lambda row: row[:3]):
        *_, own, homes, targets, theirs = zip(*rows, strict=True)
        if (columns := spelled((home, table), own)) is None:
            continue
        if targets[0] is None:
            tables[home, table]["primary_key"] = columns
        elif references := spelled((homes[0], targets[0]), theirs):
            target = tables[homes[0], targets[0]]["name"]
            key = {"columns": columns, "table": target, "references": references}
            if key not in (keys := tables[home, table]["foreign_keys"]):
                keys.append(key)


def _sampling_query(connection: DatabaseConnection, path: Path, columns: list[Fields]) -> str:
    """Long values are left on the server and come as NULL, so a last column marks the true NULLs.

    It has a character for each column: a column for each would not fit in a wide table's result.
    """
    names = [connection.quoted(column["name"]) for column in columns]
    short = ", ".join(
        f"CASE WHEN {connection.length_sql.format(name)} BETWEEN 1 AND {EXAMPLE_CHARACTERS}"
        f" THEN {name} END"
        for name in names
    )
    nulls = _concatenated([f"CASE WHEN {name} IS NULL THEN '1' ELSE '0' END" for name in names])
    return f"SELECT {short}, {nulls} FROM {connection.quoted_table(*path)} LIMIT {SAMPLED_ROWS}"


def _concatenated(texts: list[str]) -> str:
    """Each call has an empty text too, since Trino's takes no fewer than two."""
    calls = [
        f"concat({', '.join(texts[start : start + MOST_ARGUMENTS - 1])}, '')"
        for start in range(0, len(texts), MOST_ARGUMENTS - 1)
    ]
    return calls[0] if len(calls) == 1 else _concatenated(calls)


def _sample(connection: DatabaseConnection, sql: str, seconds: float) -> list[Row]:
    """A table that is slow or locked goes without examples."""
    try:
        return ask(connection, sql, seconds)
    except (QueryFailure, OutOfTime, MemoryError):
        return []
    except Unreadable:
        if connection.outdated():
            raise
        return []


def _add_examples(columns: list[Fields], rows: list[Row]) -> None:
    for place, column in enumerate(columns):
        column["has_nulls"] = any(row[-1][place] == "1" for row in rows)
        examples = column["examples"] = []
        for value in (row[place] for row in rows):
            if not isinstance(value, bytes | None) and (shown := to_json(value)) not in examples:
                examples.append(shown)
                if len(examples) == EXAMPLES:
                    break


def _add_json_keys(
    connection: DatabaseConnection, path: Path, columns: list[Fields], seconds: float
) -> None:
    if documents := [c for c in columns if c["type"].lower() in ("json", "jsonb")]:
        short = ", ".join(
            f"CASE WHEN {connection.length_sql.format(name)} <= {LONGEST_SAMPLED} THEN {name} END"
            for name in (connection.quoted(column["name"]) for column in documents)
        )
        sql = f"SELECT {short} FROM {connection.quoted_table(*path)} LIMIT {SAMPLED_ROWS}"
        rows = _sample(connection, sql, seconds)
        for place, column in enumerate(documents):
            column["json_keys"] = json_keys(to_json(row[place]) for row in rows)
