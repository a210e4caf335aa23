"""Columns that a query may need though no question mentions them."""

import re
from collections.abc import Iterator, Mapping

from marsql_core.contracts.schema import Schema
from marsql_core.sql.words import words

_MARKS_DELETED = re.compile(
    r"(?:is |date )?(?:soft )?(?:deleted|discarded|removed|archived|trashed|voided)"
    r"(?: (?:at|on|date|time|ts|flag))?|del(?:ete)? flag|is del(?:ete)?"
)


def standing_columns(schema: Schema, kept: Mapping[str, list[str]]) -> Iterator[tuple[str, str]]:
    """Those that mark a kept table's rows as deleted, and those that the instructions name.

    A table that was not kept counts if they name it with its column, and a kept one refers to it.
    """
    said = re.sub(r"[\"`\[\]]", "", "\n".join(schema.instructions)).casefold()

    def is_said(name: str) -> bool:
        return name in said and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", said))

    near = {key.table for t in schema.tables if t.name in kept for key in t.foreign_keys}
    for table in schema.tables:
        for column in table.columns if table.name in kept or table.name in near else ():
            name = column.name.casefold()
            if table.name not in kept:
                name = f"{table.path[-1].casefold()}.{name}"
            elif _MARKS_DELETED.fullmatch(" ".join(words(column.name))):
                yield table.name, column.name
            if is_said(name):
                yield table.name, column.name
