"""Checking that the access rules still hold for one query, without reading the whole catalogue.

The server keeps no version of a schema. But what a query may see of a table or a view follows from
the rules, from its own definition and from those of all that it reads. If these are as they were
when the rules were applied, and each rule still names something, nothing else bears on the query.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import pymysql

from marsql_sandbox.databases.mysql import MYSQL, queries
from marsql_sandbox.databases.mysql.driver import MysqlDriver
from marsql_sandbox.worker.catalogue import Path, bare_name
from marsql_sandbox.worker.guard.reach import names_in, reached
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.wire import Fields

_NAMES_A_PARTITION = re.compile(r"\bpartition\b(?!\s+by\b)", re.IGNORECASE)


class _Known(NamedTuple):
    """A table or a view, as it was when the rules were applied."""

    home: str
    name: str
    digest: bytes
    mentions: frozenset[str]
    """The names in a view's definition."""


@dataclass(frozen=True)
class Baseline:
    relations: dict[str, list[_Known]]
    """By their names in lower case."""
    rules_probe: str
    """A statement that can be prepared only while each rule names something."""

    @classmethod
    def of(cls, tables: list[Fields], hide: Sequence[str], access: Access) -> "Baseline":
        relations = defaultdict(list)
        for table in tables:
            known = _known(table)
            relations[known.name.lower()].append(known)
        return cls(dict(relations), queries.reading(_named_by_rules(hide, access)))

    def holds(self, db: MysqlDriver, sql: str) -> bool:
        """Takes a query that the guard has passed, and so has no way to data but by a name."""
        if _NAMES_A_PARTITION.search(sql):  # which is allowed by the table's key, not compared here
            return False
        known = reached(names_in(sql, MYSQL.guard), self.relations)
        with suppress(pymysql.Error):
            db.count_columns(self.rules_probe)
            return _digests(db, known) == [each.digest for each in known]
        return False


def _known(table: Fields) -> _Known:
    generated, definition = table.get("generated", {}), table.get("definition") or ""
    columns = [(each["name"], generated.get(each["name"], "")) for each in table["columns"]]
    mentions = names_in(definition, MYSQL.guard)
    digest = _digest(columns, [definition] if table["kind"] == "view" else [])
    return _Known(table["home"], bare_name(table), digest, mentions)


def _digests(db: MysqlDriver, relations: list[_Known]) -> list[bytes]:
    if not relations:
        return []
    paths = [(known.home, known.name) for known in relations]
    columns = defaultdict(list)
    for number, _, name, expression in db.run(queries.columns_of(paths)):
        columns[int(number)].append((_text(name), _text(expression)))
    views = {int(number): [_text(text)] for number, text in db.run(queries.definitions_of(paths))}
    return [_digest(columns[number], views.get(number, [])) for number in range(len(paths))]


def _digest(columns: list[tuple[str, str]], definitions: list[str]) -> bytes:
    return blake2b(repr((columns, definitions)).encode(), digest_size=16).digest()


def _named_by_rules(hide: Sequence[str], access: Access) -> dict[Path, set[str]]:
    """The hidden columns that each rule names. One is enough for a rule with a wildcard."""
    named = defaultdict(set)
    for rule in hide:
        parts = set(rule.strip().casefold().split("."))
        for path, column in _hidden_columns(access):
            if parts <= {"*", *".".join((*path, column)).casefold().split(".")}:
                named[path].add(column)
                if "*" in parts:
                    break
    return named


def _hidden_columns(access: Access) -> Iterator[tuple[Path, str]]:
    for relations in access.relations.values():
        for relation in relations:
            yield from (((relation.home, relation.name), column) for column in relation.hidden)


def _text(sent: bytes | None) -> str:
    return (sent or b"").decode(errors="replace")
