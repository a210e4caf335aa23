"""Finding the stored values that a text mentions."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from marsql_core.sql.words import value_words
from marsql_sandbox.worker.index import scoring
from marsql_sandbox.worker.index.english import inflections
from marsql_sandbox.worker.index.file import key, listed, opened
from marsql_sandbox.worker.index.mentions import Mention, Text
from marsql_sandbox.worker.index.spelling import variants

WHOLE_WORDS = 24
LOOSE_WORDS = 8
LOOSE_S = 1.0
"""After this long, the rest of a text is searched for whole values only."""
CANDIDATES = 32
GUESSES_A_MENTION = 5
CROWDED = 0.85
"""For a part that so many values have that it hardly picks one."""
OUTDONE = 0.6
"""For a match whose words have a better one."""
LEAST_SCORE = 0.45
IN_ANOTHER_COLUMN, IN_ANOTHER_TABLE = 0.88, 0.84
"""The very value there ranks under its inflection in the right column, and over a typo."""

_COLUMNS = "SELECT key, owner, name, value FROM stored JOIN places ON places.id = place"
_WHOLE = f"{_COLUMNS} WHERE key IN (SELECT value FROM json_each(?))"
_HAVING = f"""{_COLUMNS} WHERE stored.id IN
    (SELECT rowid FROM postings WHERE postings MATCH ? ORDER BY rowid LIMIT {CANDIDATES})"""
_NAMES = "SELECT 1 FROM names WHERE word IN (SELECT value FROM json_each(?))"


class ValueMatch(NamedTuple):
    table: str
    column: str
    value: str
    mention: Mention
    score: float


def search(path: Path, written: str, most: int) -> list[dict[str, object]]:
    return best(candidates(path, written), most)


def candidates(path: Path, written: str) -> list[ValueMatch]:
    found = (match for match in _matches(path, Text(written)) if match.score >= LEAST_SCORE)
    return sorted(found, key=lambda match: -match.score)


def best(matches: list[ValueMatch], most: int) -> list[dict[str, object]]:
    """The fields of each `StoredValue`, best first."""
    return [
        match._asdict() | {"mention": match.mention.text, "score": round(match.score, 3)}
        for match in _ranked(_contested(matches))[:most]
    ]


def alternatives(
    path: Path, literal: str, table: str, column: str, most: int
) -> list[tuple[str, str, str]]:
    """What a literal that is not in its column may stand for: its like there, or it elsewhere."""
    kept = []
    for match in _matches(path, Text(literal, is_literal=True)):
        is_whole = match.mention.text == literal
        if match[:2] == (table, column):
            kept.append(match._replace(score=match.score * (1 if is_whole else scoring.MOST_PART)))
        elif is_whole and match.score >= scoring.REPUNCTUATED:
            nearness = IN_ANOTHER_COLUMN if match.table == table else IN_ANOTHER_TABLE
            kept.append(match._replace(score=match.score * nearness))
    return [match[:3] for match in _ranked(kept)[:most]]


def _matches(path: Path, text: Text) -> list[ValueMatch]:
    starts = range(len(text.words))
    spans = [mention for first in starts for mention in text.starting_at(first, WHOLE_WORDS)]
    with opened(path) as index:
        names = _names(index, text)
        whole = list(_whole(index, text, [*text.quotes, *spans], names))
        return [*whole, *_loose(index, text, names, () if text.is_literal else whole)]


def _names(index: sqlite3.Connection, text: Text) -> set[str]:
    """The text's words that may be there to name a table or a column."""
    return {
        word
        for word in {word.folded for word in text.words if not word.ordinary}
        if index.execute(_NAMES, [listed([word, *inflections(word)])]).fetchone()
    }


def _whole(
    index: sqlite3.Connection, text: Text, mentions: list[Mention], names: set[str]
) -> Iterator[ValueMatch]:
    keyed = defaultdict(list)
    for mention in mentions:
        keyed[key(mention.folded, mention.text)].append(mention)
    for found, table, column, value in index.execute(_WHOLE, [listed(list(keyed))]):
        for mention in keyed[found]:
            if "".join(value_words(value)) == "".join(mention.folded):  # a key is only a hash
                score = scoring.whole(mention, value, text.spells(value, mention), names)
                yield ValueMatch(table, column, value, mention, score)


def _loose(
    index: sqlite3.Connection, text: Text, names: set[str], whole: Iterable[ValueMatch]
) -> Iterator[ValueMatch]:
    """From each word on, take in more words for as long as some value has them all.

    No guess is made at words that are surely a `whole` value.
    """
    sure = {match.mention for match in whole if match.score >= scoring.REPUNCTUATED}
    settled = {word for mention in sure if len(mention.words) > 1 for word in mention.words}
    deadline = time.monotonic() + LOOSE_S
    alike: dict[str, dict[str, float]] = {}
    openers = {quote.words[0] for quote in text.quotes if quote.words}
    for first, word in enumerate(text.words):
        if word.ordinary and not word.capital and word not in openers:
            continue
        for mention in text.starting_at(first, LOOSE_WORDS):
            last = mention.words[-1]
            if time.monotonic() > deadline:
                return
            if last.opens_clause and len(mention.words) > 1:
                break
            if settled.issuperset(mention.words):
                continue
            if mention.ordinary or (last.ordinary and not (last.capital or mention.quoted)):
                continue
            alike |= {new: variants(index, new) for new in mention.folded if new not in alike}
            if not (having := _having(index, mention, alike)):
                break
            is_full = len({value for *_, value in having}) >= CANDIDATES
            for table, column, value in having:
                if (own := value_words(value)) != mention.folded:
                    score = scoring.loose(mention, value, alike, names)
                    score *= CROWDED if is_full and len(own) > len(mention.words) else 1
                    yield ValueMatch(table, column, value, mention, score)


def _having(
    index: sqlite3.Connection, mention: Mention, alike: scoring.Variants
) -> set[tuple[str, str, str]]:
    """Values with the very words are fetched apart, or those with variants might crowd them out."""

    def any_of(choices: Iterable[str]) -> str:
        return "(" + " OR ".join('"' + word.replace('"', '""') + '"' for word in choices) + ")"

    exact = " AND ".join(any_of([word]) for word in mention.folded)
    varied = " AND ".join(any_of([word, *alike[word]]) for word in mention.folded)
    return {row[1:] for query in {exact, varied} for row in index.execute(_HAVING, [query])}


def _contested(matches: list[ValueMatch]) -> Iterator[ValueMatch]:
    """`York` counts for less inside `New York`, and `Austria` where `Australia` is stored."""
    highest: defaultdict[Mention, float] = defaultdict(float)
    for match in matches:
        highest[match.mention] = max(highest[match.mention], match.score)
    over = defaultdict(list)
    for mention, score in highest.items():
        for place in range(mention.start, mention.end):
            over[place].append((mention, score))
    for match in matches:
        outdone = any(
            (score > match.score and score >= scoring.REPUNCTUATED)
            or (other != match.mention and score >= min(match.score, scoring.MOST_PART))
            for other, score in over[match.mention.start]
            if other.end >= match.mention.end
        )
        yield match._replace(score=match.score * OUTDONE) if outdone else match


def _ranked(matches: Iterable[ValueMatch]) -> list[ValueMatch]:
    """Each value of a column once, and no mention with more than a few guesses."""
    kept: dict[tuple[str, str, str], ValueMatch] = {}
    guesses: defaultdict[str, set[str]] = defaultdict(set)
    for match in sorted(matches, key=lambda m: (-m.score, -len(m.mention.text), m[:3])):
        if match.score >= LEAST_SCORE and match[:3] not in kept:
            values = guesses[match.mention.text]
            if match.value in values or len(values) < GUESSES_A_MENTION:
                values.add(match.value)
                kept[match[:3]] = match
    return list(kept.values())
