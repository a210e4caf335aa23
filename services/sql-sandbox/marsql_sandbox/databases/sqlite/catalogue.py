"""Reading what a SQLite database holds: tables, columns, keys and example values."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, pairwise
from operator import itemgetter

from marsql_sandbox.databases.sqlite.authorizer import blank
from marsql_sandbox.worker.catalogue import EXAMPLE_CHARACTERS, EXAMPLES, SAMPLED_ROWS, quoted
from marsql_sandbox.worker.documents import LONGEST_SAMPLED, json_keys
from marsql_sandbox.worker.values import to_json
from marsql_sandbox.worker.wire import Fields, Row

# The tables in which each module keeps a virtual table's data.
_SHADOW_SUFFIXES = {
    "fts3": ("content", "segdir", "segments", "stat"),
    "fts4": ("content", "docsize", "segdir", "segments", "stat"),
    "fts5": ("config", "content", "data", "docsize", "idx"),
    "rtree": ("node", "parent", "rowid"),
}
_HIDDEN = 1
"""In `table_xinfo`, a virtual table's own control column. Generated columns are 2 and 3."""


def primary_code(error: sqlite3.Error) -> int:
    """An error that Python's module raises by itself has no code, and counts as a plain one."""
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF


def connect_virtual_tables(db: sqlite3.Connection) -> None:
    """Do this before the authorizer is set: an R-tree prepares its writes as it connects."""
    for name, _ in _virtual_tables(db):
        with _skipping_broken():
            db.execute(f"PRAGMA table_xinfo({quoted(name)})").fetchall()


def relations(db: sqlite3.Connection) -> list[Row]:
    """The name and kind of each table and view, apart from SQLite's own."""
    shadows = {
        f"{name}_{suffix}"
        for name, sql in _virtual_tables(db)
        for module, suffixes in _SHADOW_SUFFIXES.items()
        if module in sql.lower()
        for suffix in suffixes
    }
    listed = db.execute(
        "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view')"
        " AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY rowid"
    )
    return [(name, kind) for name, kind in listed if name not in shadows]


def column_names(db: sqlite3.Connection, table: str) -> list[str]:
    with _skipping_broken():
        listed = db.execute(f"PRAGMA table_xinfo({quoted(table)})")
        return [name for _, name, *_, hidden in listed if hidden != _HIDDEN]
    return []


def tables(db: sqlite3.Connection) -> list[Fields]:
    found: dict[bytes, Fields] = {}
    created = dict(db.execute("SELECT name, sql FROM sqlite_master WHERE type != 'trigger'"))
    for name, kind in relations(db):
        with _skipping_broken():
            found[_fold(name)] = _table(db, name, kind, created[name])
    return [
        table | {"foreign_keys": _foreign_keys(db, table, found)}
        for table in found.values()
        if table["columns"]
    ]


def with_examples(db: sqlite3.Connection, table: Fields) -> list[Fields]:
    """The table's columns, each with what the first rows hold: distinct short values, and NULL."""
    # A value that is no example comes as '', so that a NULL is one that was stored.
    short = (
        f"CASE WHEN {name} IS NULL OR typeof({name}) != 'blob'"
        f" AND length({name}) BETWEEN 1 AND CASE substr({name}, 1, 1)"
        f" WHEN '{{' THEN {LONGEST_SAMPLED} ELSE {EXAMPLE_CHARACTERS} END THEN {name} ELSE '' END"
        for name in (quoted(column["name"]) for column in table["columns"])
    )
    rows = db.execute(
        f"SELECT {', '.join(short)} FROM {quoted(table['name'])} NOT INDEXED LIMIT {SAMPLED_ROWS}"
    ).fetchall()

    def seen(place: int) -> Fields:
        distinct = dict.fromkeys(row[place] for row in rows)
        shown = [to_json(value) for value in distinct if value not in (None, "")]
        keys = json_keys(shown)
        shown = [value for value in shown if len(str(value)) <= EXAMPLE_CHARACTERS]
        return {"examples": shown[:EXAMPLES], "has_nulls": None in distinct, "json_keys": keys}

    return [column | seen(place) for place, column in enumerate(table["columns"])]


def _virtual_tables(db: sqlite3.Connection) -> list[Row]:
    return db.execute(
        "SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"
    ).fetchall()


def _table(db: sqlite3.Connection, table: str, kind: str, created: str) -> Fields:
    listed = db.execute(f"PRAGMA table_xinfo({quoted(table)})").fetchall()
    key = sorted((place, name) for _, name, _, _, _, place, _ in listed if place)
    primary_key = [name for _, name in key]

    def is_rowid(name: str, declared: str) -> bool:
        return primary_key == [name] and declared.upper() == "INTEGER"

    columns = [
        {"name": name, "type": declared, "nullable": not (required or is_rowid(name, declared))}
        for _, name, declared, required, _, _, hidden in listed
        if hidden != _HIDDEN
    ]
    fields = {"name": table, "kind": kind, "columns": columns, "primary_key": primary_key}
    if kind == "view" or created.upper().startswith("CREATE VIRTUAL"):
        return fields | {"home": "main", "definition": created}
    generated = {
        name: _column_definitions(created)[place]
        for place, name, *_, hidden in listed
        if hidden > _HIDDEN
    }
    return fields | {"home": "main", "generated": generated}


def _column_definitions(created: str) -> list[str]:
    """No pragma gives a generated column's expression, so it is cut from CREATE TABLE."""
    cuts, depth = [], 0
    for mark in re.finditer("[(,)]", blank(created)):
        depth += mark[0] == "("
        if depth == 1:
            cuts.append(mark.start())
        depth -= mark[0] == ")"
    return [created[start + 1 : end] for start, end in pairwise(cuts)]


def _foreign_keys(
    db: sqlite3.Connection, table: Fields, known: dict[bytes, Fields]
) -> list[Fields]:
    """SQLite stores a key's target as it was typed, and never checks that it exists."""
    keys: list[Fields] = []
    listed = db.execute(f"PRAGMA foreign_key_list({quoted(table['name'])})").fetchall()
    # Keys are numbered from the last one declared.
    for _, parts in groupby(sorted(listed, key=lambda row: (-row[0], row[1])), itemgetter(0)):
        _, _, targets, columns, typed, *_ = zip(*parts, strict=True)
        target = known.get(_fold(targets[0]))
        if target is None:
            continue
        references = target["primary_key"] if None in typed else _spelled(typed, target)
        key = {"columns": list(columns), "table": target["name"], "references": references}
        if len(references) == len(columns) and key not in keys:
            keys.append(key)
    return keys


def _spelled(names: tuple[str, ...], table: Fields) -> list[str]:
    """Those of the names that are columns of the table, as it spells them."""
    spellings = {_fold(column["name"]): column["name"] for column in table["columns"]}
    return [spellings[folded] for folded in map(_fold, names) if folded in spellings]


@contextmanager
def _skipping_broken() -> Iterator[None]:
    """Pass over a view or a virtual table that needs something which is not there."""
    try:
        yield
    except sqlite3.Error as error:
        if primary_code(error) not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_AUTH):
            raise


def _fold(name: str) -> bytes:
    """SQLite ignores the case of ASCII letters only."""
    return name.encode().lower()
