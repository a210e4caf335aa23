"""Which columns are indexed."""

import re

from marsql_core.contracts.schema import Column, Schema, Table
from marsql_sandbox.secrecy import is_identifier, setting_names
from marsql_sandbox.worker.index.file import IndexPlace

# By exclusion, since an enum, a domain or a SQLite column can have any type's name, or none.
_NOT_TEXT = re.compile(
    r"(?:u?(?:tiny|small|medium|big|huge)?(?:int|integer|serial)\d*|unsigned|real|float\d*|double"
    r"|dec|decimal|numeric|number|money|bit|bool|boolean|date|datetime|time|timestamp\w*|year"
    r"|interval|\w*blob|bytea|\w*binary|jsonb?|xml|uuid|struct|map|union|tsvector|vector|point"
    r"|geometry|geography|array|row)\b|.*\]$",
    re.IGNORECASE,
)


def text_places(schema: Schema) -> list[IndexPlace]:
    """The schema has only what the access rules leave visible. Views come last."""
    return [
        _place(table, column)
        for table in sorted(schema.tables, key=lambda table: table.kind == "view")
        for column in table.columns
        if not column.secret and not _NOT_TEXT.match(column.type)
    ]


def stored_secrets(schema: Schema) -> set[tuple[str, str]]:
    """The secret columns of tables, which views and generated columns may show again."""
    return {
        (table.name, column.name)
        for table in schema.tables
        for column in table.columns
        if column.secret and table.kind == "table"
    }


def _place(table: Table, column: Column) -> IndexPlace:
    names = setting_names(table, column)
    return IndexPlace(
        table.name,
        column.name,
        table.path,
        in_view=table.kind == "view",
        not_secret=column.not_secret,
        is_identifier=is_identifier(table, column),
        named_by=names.name if names else None,
    )
