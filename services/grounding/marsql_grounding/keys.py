"""Inferring the foreign keys that a database does not declare, from names and types."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from marsql_core.contracts.schema import Column, ForeignKey, Schema, Table

Stems = tuple[str, ...]
Target = tuple[Table, Column]

KEY_WORDS = frozenset({"id", "key", "code", "no", "num", "number", "nbr", "uuid", "sk", "pk"})
_ROLES = frozenset({"dim", "fact", "fct", "tbl", "ref", "stg", "t"})
"""Prefixes that say what kind of table it is, and that a column referring to it leaves out."""
_NUMERIC = re.compile(r"int|num|dec|real|float|double|serial", re.IGNORECASE)


def family_and_name(table: Table) -> tuple[str, str]:
    """`sales.orders`, and `sales__orders` as loaders flatten it, are `orders` among `sales`."""
    prefix, _, name = table.path[-1].rpartition("__")
    if not (prefix and name):
        prefix, name = "", table.path[-1]
    return " ".join(filter(None, (table.namespace, prefix))), name


def infer_keys(schema: Schema, stems: Callable[[str], list[str]]) -> dict[str, list[ForeignKey]]:
    """By the table that refers. A name that could mean two tables is taken for neither."""
    read = cache(lambda name: tuple(stems(name)))
    targets: dict[tuple[str, Stems], dict[tuple[int, str], Target]] = defaultdict(dict)
    for table in schema.tables:
        for doubt, alias, column in _aliases(table, read):
            targets[family_and_name(table)[0], alias][doubt, table.name] = table, column
    declared = {
        frozenset((table.name, key.table)) for table in schema.tables for key in table.foreign_keys
    }

    def target(family: str, name: Stems) -> Target | None:
        # `home_team_id` ends in an alias; one word alone at the end would say too little.
        for start in range(max(1, len(name) - 1)):
            if found := targets.get((family, name[start:])):
                least = min(found)[0]
                surest = [place for (doubt, _), place in found.items() if doubt == least]
                return surest[0] if len(surest) == 1 else None
        return None

    def keys(table: Table) -> Iterator[ForeignKey]:
        family = family_and_name(table)[0]
        taken = {name for key in table.foreign_keys for name in key.columns}
        for column in table.columns:
            if column.name not in taken and (found := target(family, read(column.name))):
                other, key = found
                is_new = other is not table and {table.name, other.name} not in declared
                if is_new and _comparable(column, key):
                    yield ForeignKey(columns=[column.name], table=other.name, references=[key.name])

    return {table.name: found for table in schema.tables if (found := list(keys(table)))}


def _aliases(table: Table, read: Callable[[str], Stems]) -> Iterator[tuple[int, Stems, Column]]:
    """The names by which others may refer to a table's key, each with how doubtful it is."""
    name = read(family_and_name(table)[1])
    if len(name) > 1 and name[0] in _ROLES:
        name = name[1:]
    for column in table.columns:
        own = read(column.name)
        is_primary = table.primary_key == [column.name]
        if not own:
            continue
        if own[-1] in KEY_WORDS and own[:-1] in ((), name):
            if is_primary or own[:-1] or own == ("id",):
                yield (0 if is_primary else 1), (*name, own[-1]), column
        elif is_primary and (len(own) > 1 or own[0].endswith("id")):
            yield 2, own, column
        if is_primary:
            yield 3, name, column


def _comparable(one: Column, other: Column) -> bool:
    if not (one.type and other.type):
        return True
    return bool(_NUMERIC.search(one.type)) == bool(_NUMERIC.search(other.type))
