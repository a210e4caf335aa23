"""From a schema to what a worker needs of it."""

import pickle
from collections import defaultdict
from functools import partial

from marsql_core.contracts.schema import Schema, Table
from marsql_core.prompting.schema_text import quote
from marsql_sandbox.worker.hints.data import Join, TableInfo


def pickled_tables(schema: Schema) -> bytes:
    """Pickled once, and not for every job. Only workers unpickle it."""
    quoted = partial(quote, dialect=schema.dialect)
    joins = defaultdict(list)
    for table in schema.tables:
        for key in table.foreign_keys:
            ours, theirs = list(map(quoted, key.columns)), list(map(quoted, key.references))
            joins[table.name].append(Join(key.table, tuple(zip(ours, theirs, strict=True))))
            joins[key.table].append(Join(table.name, tuple(zip(theirs, ours, strict=True))))

    def info(table: Table) -> TableInfo:
        columns = {column.name: quoted(column.name) for column in table.columns}
        name = written(table, schema.dialect)
        return TableInfo(table.name, table.path, name, columns, tuple(joins[table.name]))

    return pickle.dumps(list(map(info, schema.tables)))


def written(table: Table, dialect: str, always: bool = False) -> str:
    return ".".join(quote(name, dialect, always) for name in table.path)
