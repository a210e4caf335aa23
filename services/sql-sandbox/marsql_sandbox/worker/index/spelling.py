"""The stored words that a typed word may stand for."""

import sqlite3
from collections.abc import Iterator

from rapidfuzz.distance import OSA

from marsql_sandbox.worker.index.english import inflections, is_ordinary
from marsql_sandbox.worker.index.file import letters, listed

INFLECTED, MISTYPED, TWICE_MISTYPED = 0.9, 0.8, 0.7
SHORTEST_MISTYPED = 4
SHORTEST_TWICE_MISTYPED = 9
MOST_VARIANTS = 24

_KNOWN = "SELECT word FROM json_each(?) JOIN forwards ON size = length(value) AND word = value"
_STARTING = """
    SELECT word FROM {table} WHERE size IN (SELECT value FROM json_each(:sizes))
    AND word BETWEEN :start AND :start || char(0x10ffff) AND NOT {added} AND NOT {dropped}
"""


def variants(index: sqlite3.Connection, word: str) -> dict[str, float]:
    """Each with its likeness to the word. A number that is one digit off is another number."""
    if not word.isalpha() or is_ordinary(word):
        return {}
    forms = index.execute(_KNOWN, [listed(sorted(inflections(word)))])
    found = dict(_mistypings(index, word)) | {form: INFLECTED for (form,) in forms}
    # Typos are rare in a first letter.
    ranked = sorted(found, key=lambda other: (-found[other], other[0] != word[0], other))
    return {other: found[other] for other in ranked[:MOST_VARIANTS]}


def _mistypings(index: sqlite3.Connection, word: str) -> Iterator[tuple[str, float]]:
    """One typo leaves the word's start or its end as it was. Two are found if they do so too."""
    if len(word) < SHORTEST_MISTYPED:
        return
    edits = 2 if len(word) >= SHORTEST_TWICE_MISTYPED else 1
    sizes = listed(list(range(len(word) - edits, len(word) + edits + 1)))
    # The letter between the halves belongs to neither, since a swap there would spoil both.
    start, end = word[: len(word) // 2], word[: len(word) // 2 : -1]
    added, dropped = (_beyond(edits, bits) for bits in ("letters & ~:own", ":own & ~letters"))
    for table, half, step in (("forwards", start, 1), ("backwards", end, -1)):
        sql = _STARTING.format(table=table, added=added, dropped=dropped)
        for (stored,) in index.execute(sql, {"sizes": sizes, "start": half, "own": letters(word)}):
            other = stored[::step]
            # A letter added, dropped, changed or swapped with its neighbour is one typo.
            if 0 < (typos := OSA.distance(word, other)) <= edits:
                yield other, MISTYPED if typos == 1 else TWICE_MISTYPED


def _beyond(count: int, bits: str) -> str:
    """SQL for the bits that are left once the lowest few are cleared."""
    for _ in range(count):
        bits = f"(({bits}) & (({bits}) - 1))"
    return bits
