"""Joining tables along their keys."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlglot import exp

from marsql_core.contracts.schema import Schema
from marsql_generation.revision import nodes
from marsql_generation.revision.spelling import only


@dataclass(frozen=True)
class JoinStep:
    """A foreign key, walked in either direction."""

    here: str
    there: str
    columns: tuple[tuple[str, str], ...]

    def condition(self, here: str, there: str, dialect: str) -> exp.Expr:
        """With the two tables under these aliases."""
        return exp.and_(
            *(
                nodes.column(here, ours, dialect).eq(nodes.column(there, theirs, dialect))
                for ours, theirs in self.columns
            )
        )


def join_steps(schema: Schema) -> list[JoinStep]:
    found = []
    for table in schema.tables:
        for key in table.foreign_keys:
            pairs = tuple(zip(key.columns, key.references, strict=True))
            found.append(JoinStep(table.name, key.table, pairs))
            found.append(JoinStep(key.table, table.name, tuple((b, a) for a, b in pairs)))
    return list(dict.fromkeys(found))


def route(
    known: Iterable[JoinStep], sources: Mapping[str, str], goal: str
) -> tuple[str, list[JoinStep]] | None:
    """The alias to start from and the one shortest way to `goal`, over one table at most."""
    known = list(known)
    steps = [(alias, step) for alias in sources for step in known if step.here == sources[alias]]
    direct = [(alias, [step]) for alias, step in steps if step.there == goal]
    bridged = [
        (alias, [first, second])
        for alias, first in steps
        for second in known
        if first.there not in sources.values()
        and (second.here, second.there) == (first.there, goal)
    ]
    return only(direct or bridged)
