"""Collations that only the program which made the file has, such as Android's LOCALIZED.

BINARY stands in for each. An index that was built with the real one is in another order, and a
search in it would miss rows, so a query that depends on that order runs on a reindexed copy.
"""

import re
import sqlite3
import time
from typing import NamedTuple

from marsql_sandbox.worker.catalogue import quoted
from marsql_sandbox.worker.hints.wording import series
from marsql_sandbox.worker.wire import Caveat, OutOfTime

PAGES_BETWEEN_CLOCK_CHECKS = 4096

_BUILT_IN = {"binary", "nocase", "rtrim"}
_DECLARED = re.compile(
    r"""\bCOLLATE\s*(?:"([^"]+)"|'([^']+)'|`([^`]+)`|\[([^]]+)]|([\w$]+))""", re.IGNORECASE
)
# The instructions of SQLite's virtual machine that open a stored index, and that search one.
_OPENING = ("OpenRead", "ReopenIdx")
_SEARCHING = re.compile("Seek[GL].|Idx[GL].|Found|NotFound|IfNoHope|NoConflict")


class Reliance(NamedTuple):
    """How a query depends on the stand-ins."""

    names: list[str]
    on_an_index: bool

    @property
    def caveats(self) -> list[Caveat]:
        if not self.names:
            return []
        message = (
            f"Only the program that made this file has the collation {series(self.names)}, so "
            "text was compared byte by byte. Write COLLATE NOCASE or COLLATE BINARY to choose."
        )
        return [Caveat("missing_collation", message)]


def stand_in(db: sqlite3.Connection) -> list[str]:
    """Define the collations that the schema names and SQLite lacks, and return their names."""
    created = db.execute("SELECT sql FROM sqlite_master WHERE sql LIKE '%COLLATE%'").fetchall()
    declared = ("".join(spellings) for (sql,) in created for spellings in _DECLARED.findall(sql))
    missing = {name.lower(): name for name in declared if name.lower() not in _BUILT_IN}
    for name in missing.values():
        db.create_collation(name, lambda left, right: (left > right) - (left < right))
    return list(missing.values())


def reliance(db: sqlite3.Connection, statement: str, missing: list[str]) -> Reliance:
    """Read from the compiled query. Counting or scanning an index compares nothing."""
    if not missing or statement[:7].upper() == "EXPLAIN":
        return Reliance([], False)
    indexes: dict[int, list[str]] = {}
    used: list[str] = []
    for _, opcode, cursor, _, _, operand, *_ in db.execute(f"EXPLAIN {statement}").fetchall():
        names = [name for name in missing if _names_collation(opcode, operand, name)]
        if opcode in _OPENING:
            indexes[cursor] = indexes.get(cursor, []) + names
        else:
            used += indexes.get(cursor, []) if _SEARCHING.fullmatch(opcode) else names
    on_an_index = any(name in used for names in indexes.values() for name in names)
    return Reliance(list(dict.fromkeys(used)), on_an_index)


def copy_reindexed(db: sqlite3.Connection, copy: sqlite3.Connection, deadline: float) -> None:
    def in_time(*_: int) -> None:
        if time.monotonic() > deadline:
            raise OutOfTime

    db.backup(copy, pages=PAGES_BETWEEN_CLOCK_CHECKS, progress=in_time)
    copy.execute("PRAGMA temp_store = MEMORY")  # for the sorting
    for name in stand_in(copy):
        copy.execute(f"REINDEX {quoted(name)}")


def _names_collation(opcode: str, operand: object, name: str) -> bool:
    """An operand is `NAME-8` for one value, cut to 18 letters, and `k(2,NAME,-NAME)` for a key."""
    forms = rf"{re.escape(name[:18])}-(8|16[LB]E)$|k\(.*[,.-]{re.escape(name)}[,)]"
    return opcode != "String8" and bool(re.match(forms, str(operand), re.IGNORECASE))
