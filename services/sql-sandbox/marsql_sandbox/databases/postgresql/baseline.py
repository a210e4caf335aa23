"""Checking that the access rules still hold for one query, without surveying the whole catalogue.

What a query may see of a table or a view follows from the rules, from its own definition and from
those of all that it reads or shares rows with. A catalogue's row carries, as xmin, the transaction
that last changed it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from marsql_sandbox.databases.postgresql import POSTGRESQL, queries
from marsql_sandbox.worker.catalogue import bare_name, literals, quoted
from marsql_sandbox.worker.guard.reach import names_in, reached
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.wire import Fields, Row


class _Stamped(NamedTuple):
    path: str
    changes: tuple[int, int, int]
    """Its oid, and the count and the sum of its xmins."""
    mentions: frozenset[str]


@dataclass(frozen=True)
class PostgresBaseline:
    relations: dict[str, list[_Stamped]]
    """By their names in lower case."""
    hiding: frozenset[str]
    """Those that `hide` bears on, since no query runs once a rule has ceased to name something."""

    @classmethod
    def of(
        cls, stamps: Iterable[Row], tables: list[Fields], hide: Sequence[str], access: Access
    ) -> "PostgresBaseline":
        changes = {(home, name): tuple(map(int, rest)) for home, name, *rest in stamps}
        relatives = defaultdict(set)
        for table in tables:
            for _, parent in table.get("parents", ()):
                relatives[parent.lower()].add(bare_name(table).lower())
                relatives[bare_name(table).lower()].add(parent.lower())
        relations = defaultdict(list)
        for table in tables:
            home, name = table["home"], bare_name(table)
            oid, count, total = changes.get((home, name), (0, 0, 0))
            mentions = names_in(table.get("definition") or "", POSTGRESQL.guard)
            relations[name.lower()].append(
                _Stamped(
                    quoted(home, name), (oid, count, total), mentions | relatives[name.lower()]
                )
            )
        hiding = (n for n, named in access.relations.items() if any(r.hidden for r in named))
        return cls(dict(relations), frozenset(hiding if hide else ()))

    def check(self, sql: str) -> str:
        """A query that gives true if all is as it was. It fails if a table has gone."""
        known = reached(names_in(sql, POSTGRESQL.guard) | self.hiding, self.relations)
        if not known:
            return "SELECT true"
        oids, counts, totals = zip(*(each.changes for each in known), strict=True)
        paths = ", ".join(f"{literals([each.path])}::pg_catalog.regclass" for each in known)
        listed = literals(["{" + ",".join(map(str, oids)) + "}"])
        return f"""
            SELECT ARRAY[{paths}]::oid[] = {listed}
                AND count(*) = {sum(counts)} AND sum(c.changed::text::int8) = {sum(totals)}
            FROM ({queries.CHANGES.format(f"= ANY ({listed})")}) c (oid, changed)
        """
