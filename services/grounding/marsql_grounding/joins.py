"""Completing a choice of columns so that its tables can be joined."""

from collections import defaultdict, deque
from collections.abc import Collection, Mapping

from marsql_core.contracts.schema import Schema


def with_joins(schema: Schema, chosen: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """Add the tables that connect the chosen ones, and the keys among them all."""
    kept = {name: set(chosen.get(name, ())) for name in _connect(schema, chosen)}
    for table in schema.tables:
        if table.name in kept:
            kept[table.name].update(table.primary_key)
            for key in table.foreign_keys:
                if key.table in kept:
                    kept[table.name].update(key.columns)
                    kept[key.table].update(key.references)
    return schema.only(kept).column_names()


def _connect(schema: Schema, chosen: Collection[str]) -> set[str]:
    """Grow a tree from one chosen table, each time by the shortest path to another."""
    neighbours: dict[str, list[str]] = defaultdict(list)
    for table in schema.tables:
        for key in table.foreign_keys:
            neighbours[table.name].append(key.table)
            neighbours[key.table].append(table.name)

    kept: set[str] = set()
    for start in chosen:
        if start not in kept:
            tree = [start]
            while path := _nearest(neighbours, tree, chosen):
                tree += path
            kept.update(tree)
    return kept


def _nearest(
    neighbours: Mapping[str, list[str]], tree: list[str], goals: Collection[str]
) -> list[str]:
    """The tables on the way from the tree to the nearest goal outside it; empty if none."""
    paths: dict[str, list[str]] = {name: [] for name in tree}
    queue = deque(tree)
    while queue:
        here = queue.popleft()
        for there in neighbours[here]:
            if there not in paths:
                paths[there] = [*paths[here], there]
                if there in goals:
                    return paths[there]
                queue.append(there)
    return []
