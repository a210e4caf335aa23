"""From a spool of values to an index file. SQLite does the sorting, so memory stays small."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from marsql_core.sql.words import value_words
from marsql_sandbox.worker.index.file import TABLES, IndexPlace, Stamp, key, letters
from marsql_sandbox.worker.index.reading import spooled

_SETUP = f"""
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -32768;
    BEGIN;
    {TABLES}
    CREATE TEMP TABLE unsorted (size, place, value, key, words);
    CREATE VIRTUAL TABLE temp.vocabulary USING fts5vocab(main, postings, row);
    COMMIT;
"""
_ARRANGE = """
    BEGIN;
    CREATE TEMP TABLE sorted AS SELECT * FROM unsorted GROUP BY size, value, place;
    INSERT INTO stored SELECT rowid, key, place, value FROM sorted;
    CREATE INDEX stored_by_key ON stored (key);
    INSERT INTO postings (rowid, words) SELECT rowid, words FROM sorted;
    INSERT INTO postings (postings) VALUES ('optimize');
    INSERT INTO forwards
        SELECT length(term), term, letters(term) FROM vocabulary
        WHERE term NOT GLOB '*[0-9]*' ORDER BY 1, 2;
    INSERT INTO backwards SELECT size, reversed(word), letters FROM forwards ORDER BY 1, 2;
    COMMIT;
"""


def build(
    spool: Path, places: list[IndexPlace], revision: str, started: float, path: Path
) -> Stamp:
    """The file is made beside the spool, and takes the place of `path` once it is whole."""
    draft = spool.with_name("index")
    draft.touch(0o600)
    try:
        with closing(sqlite3.connect(draft)) as index:
            _fill(index, spool, places)
            stamp = Stamp(revision, started, time.time() - started)
            with index:
                index.execute("INSERT INTO stamp VALUES (?, ?, ?)", stamp)
    except sqlite3.OperationalError as error:
        raise OSError(str(error)) from None
    draft.replace(path)
    return stamp


def _fill(index: sqlite3.Connection, spool: Path, places: list[IndexPlace]) -> None:
    index.create_function("reversed", 1, lambda word: word[::-1])
    index.create_function("letters", 1, letters)
    index.executescript(_SETUP)
    numbered = ((number, place.table, place.column) for number, place in enumerate(places))
    index.executemany("INSERT INTO places VALUES (?, ?, ?)", numbered)
    names = {word for place in places for word in value_words(f"{place.table} {place.column}")}
    index.executemany("INSERT INTO names VALUES (?)", zip(names))
    index.executemany("INSERT INTO unsorted VALUES (?, ?, ?, ?, ?)", _rows(spool))
    index.executescript(_ARRANGE)


def _rows(spool: Path) -> Iterator[tuple[int, int, str, int, str]]:
    for place, value in spooled(spool):
        own = value_words(value)
        yield len(own), place, value, key(own, value), " ".join(own)
