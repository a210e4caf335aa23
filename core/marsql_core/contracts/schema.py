"""What a database holds, as the sandbox describes it."""

from collections.abc import Collection, Mapping
from operator import not_
from typing import Annotated, Literal, TypeVar

from pydantic import Field, JsonValue

from marsql_core.contracts.data import Data

T = TypeVar("T")
IfAny = Annotated[T, Field(exclude_if=not_)]
"""Left out where it is empty, so that it changes the version only of a schema that has it."""


class Column(Data):
    name: str
    type: str = ""
    """As the database declares it; empty where it declares none."""
    nullable: bool = True
    description: str | None = None
    examples: list[JsonValue] = []
    """Up to three short, distinct stored values."""
    has_nulls: bool = False
    """NULL was seen in the rows sampled for examples."""
    labels: list[str] = []
    """All the values that an enumerated type allows, or that the knowledge file lists."""
    json_keys: IfAny[list[str]] = []
    """Those seen in its documents; `a.b` is `b` inside `a`."""
    format: IfAny[str] = ""
    """How dates that it keeps as text or as numbers are written."""
    profile: IfAny[str] = ""
    """What its values were like when they were last studied."""
    secret: bool = False
    """It looks like a password, a token or a key, so it gives no examples and is not indexed."""
    not_secret: bool = False
    """The settings say that its values may be shown, whatever they look like."""


class ForeignKey(Data):
    """Always names a table of the schema and its columns, in their own spelling."""

    columns: list[str]
    table: str
    references: list[str]


class Table(Data):
    name: str
    """Unique in the schema: `namespace.table` outside the default namespace."""
    namespace: str | None = None
    catalog: IfAny[str] = ""
    """On Trino, outside the default catalogue. Its `namespace` is then `catalog.schema`."""
    kind: Literal["table", "view"] = "table"
    description: str | None = None
    columns: list[Column]
    primary_key: list[str] = []
    foreign_keys: list[ForeignKey] = []
    filtered: IfAny[bool] = False
    """It has a row rule, so its description holds nothing that was read from its rows."""

    @property
    def path(self) -> tuple[str, ...]:
        """The identifiers that name this table in SQL."""
        if self.namespace is None:
            return (self.name,)
        bare = self.name.removeprefix(f"{self.namespace}.")
        if self.catalog:
            return (self.catalog, self.namespace.removeprefix(f"{self.catalog}."), bare)
        return (self.namespace, bare)


class Note(Data):
    """A line of a database's knowledge file."""

    text: str
    phrases: list[str]
    """It bears on a question that has all the words of one of these."""
    term: bool = False
    """It defines a business term, and does not describe a table or a column."""


class KnownQuery(Data):
    """An example in a database's knowledge file."""

    question: str
    sql: str
    synthetic: IfAny[bool] = False


class Schema(Data):
    database: str
    dialect: str
    """The kind of database: `sqlite`, `postgresql`, `mysql`, `duckdb`, `trino` or a plug-in's."""
    version: str
    """Changes whenever the description does."""
    tables: list[Table]
    notes: list[Note] = []
    instructions: IfAny[list[str]] = []
    examples: IfAny[list[KnownQuery]] = []
    timezone: IfAny[str] = ""
    row_attributes: IfAny[list[str]] = []
    """The user's attributes that the database's row rules need."""

    def without_knowledge(self) -> "Schema":
        """Without what reaches a prompt by way of the question."""
        return self.replace(notes=[], instructions=[], examples=[], timezone="")

    def column_names(self) -> dict[str, list[str]]:
        return {table.name: [column.name for column in table.columns] for table in self.tables}

    def only(self, kept: Mapping[str, Collection[str]]) -> "Schema":
        """The part of the schema with these columns, and the keys that lie wholly inside it."""

        def holds(table: str, columns: list[str]) -> bool:
            return table in kept and all(column in kept[table] for column in columns)

        def narrow(table: Table) -> Table:
            return table.replace(
                columns=[column for column in table.columns if column.name in kept[table.name]],
                primary_key=table.primary_key if holds(table.name, table.primary_key) else [],
                foreign_keys=[
                    key
                    for key in table.foreign_keys
                    if holds(table.name, key.columns) and holds(key.table, key.references)
                ],
            )

        tables = [narrow(table) for table in self.tables if table.name in kept]
        return self.without_knowledge().replace(tables=tables)

    def with_keys(self, keys: Mapping[str, list[ForeignKey]]) -> "Schema":
        """The schema as if it declared these keys too."""

        def keyed(table: Table) -> Table:
            more = [key for key in keys.get(table.name, ()) if key not in table.foreign_keys]
            return table.replace(foreign_keys=table.foreign_keys + more) if more else table

        return self.replace(tables=list(map(keyed, self.tables)))


class Database(Data):
    name: str
    dialect: str
