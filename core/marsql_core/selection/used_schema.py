"""The part of a schema that a judge of some queries is shown."""

from collections.abc import Collection, Iterable, Mapping

from marsql_core.contracts.schema import Schema
from marsql_core.sql.tree import Names, parse


def used_schema(
    queries: Iterable[str | None], whole: Schema, grounded: Mapping[str, Collection[str]]
) -> Schema:
    """The tables that any of them reads, so that the calls about one question begin alike.

    Each has the columns that they name, and those that grounding kept, which they may have missed.
    """
    names = Names(whole.column_names())
    kept: dict[str, set[str]] = {}
    for sql in set(filter(None, queries)):
        if tree := parse(sql, whole.dialect):
            for table, columns in names.named(tree).items():
                kept.setdefault(table, set(grounded.get(table, ()))).update(columns)
    return whole.only({table: columns or names.tables[table] for table, columns in kept.items()})
