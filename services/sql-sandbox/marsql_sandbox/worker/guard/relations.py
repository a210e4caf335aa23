"""What the rules leave of each table, in the form that queries are checked against."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from marsql_sandbox.worker.guard.conditions import RowCondition


@dataclass(frozen=True)
class Relation:
    home: str
    name: str
    is_default: bool
    """It can be named without its namespace."""
    columns: tuple[str, ...]
    """The visible ones, in order. A hidden table has none."""
    hidden: frozenset[str]
    """The other columns, in lower case."""
    key: tuple[str, ...] = ()
    condition: RowCondition | None = None
    """Which of its rows a user may read."""
    catalog: str = ""
    """On an engine that has several."""

    @property
    def has_stand_in(self) -> bool:
        """A query reads a subquery in its place."""
        return bool(self.hidden or self.condition)


@dataclass(frozen=True)
class Access:
    relations: dict[str, list[Relation]]
    """By their names in lower case."""
    columns: frozenset[str]
    """The name of every visible column, in lower case."""
    types: frozenset[str]
    """The visible columns' types, in lower case."""

    @classmethod
    def to(cls, relations: Iterable[Relation], types: Iterable[str]) -> "Access":
        by_name = defaultdict(list)
        columns: set[str] = set()
        for relation in relations:
            by_name[relation.name.lower()].append(relation)
            columns.update(map(str.lower, relation.columns))
        return cls(dict(by_name), frozenset(columns), frozenset(map(str.lower, types)))

    def find(self, namespace: str, name: str, exact: bool) -> Relation | None:
        """The relation that is spelled so or else, unless `exact`, in another letter case."""

        def is_spelled_so(relation: Relation) -> bool:
            return relation.name == name and namespace in ("", relation.home)

        found = [
            relation
            for relation in self.relations.get(name.lower(), ())
            if (relation.home.lower() == namespace.lower() if namespace else relation.is_default)
        ]
        return next(filter(is_spelled_so, found), None if exact or not found else found[0])
