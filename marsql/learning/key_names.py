"""How much a column's name says that it refers to a table's key."""

from enum import IntEnum
from functools import lru_cache

from marsql.learning.findings import Place
from marsql_core.sql.words import stem, words
from marsql_grounding.keys import KEY_WORDS

Stems = tuple[str, ...]

_TABLE_ROLES = {"dim", "fact", "fct", "tbl", "ref", "stg", "raw", "lkp", "t"}
_PLACEHOLDERS = {"col", "column", "field", "attr", "key", "var", "fld"}


class Likeness(IntEnum):
    NONE = 0
    PART = 1
    """As in `home_team_id` for `teams.id`, or `order_id` for `cust_order.id`."""
    SAME = 2
    """It has the key's own name, and that does not name the table."""
    NAMED = 3
    """As in `team_id`."""


@lru_cache(maxsize=2**16)
def stems(name: str) -> Stems:
    """With `userid` as two words. A number at the end, as in `team_id2`, is left out."""
    said = [word for word in words(name) if not word.isdigit() and word != "fk"]
    if said and said[-1].endswith("id") and len(said[-1]) > len("id"):
        said[-1:] = [said[-1][:-2], "id"]
    return tuple(stem(word) for word in said)


@lru_cache(maxsize=2**16)
def subject(name: str) -> Stems:
    """What a key is the key of: `team` for `team_id`, and nothing for `id`."""
    return tuple(word for word in stems(name) if word not in _KEY_STEMS)


@lru_cache(maxsize=2**14)
def table_stems(table: str) -> Stems:
    said = tuple(stem(word) for word in words(table.rpartition(".")[2]) if not word.isdigit())
    return said[1:] if said[1:] and said[0] in _TABLE_ROLES else said


def names_a_key(column: str) -> bool:
    said = stems(column)
    return bool(said) and (said[-1] in _KEY_STEMS or said[0] == "id" or said[-1] == "by")


def says_nothing(column: str) -> bool:
    """As `c3` and `field_12` do."""
    said = words(column)
    return any(map(str.isdigit, said)) and all(
        len(word) <= 2 or word.isdigit() or word in _PLACEHOLDERS for word in said
    )


def likeness(column: str, key: Place) -> Likeness:
    ours, theirs, table = subject(column), subject(key.column), table_stems(key.table)
    if not ours or says_nothing(column):
        return Likeness.NONE
    own_words = tuple(word for word in theirs if word not in table)
    if "".join(ours) in ("".join(table), "".join(table + own_words)):
        return Likeness.NAMED
    if stems(column) == stems(key.column):
        return Likeness.SAME
    is_key = names_a_key(column)
    if theirs and _ends_with(stems(column), stems(key.column)) and (is_key or theirs[1:]):
        return Likeness.PART
    if _ends_with(ours, table) or (theirs and ours == theirs):
        return Likeness.PART
    shortened = len(ours) == 1 and bool(table) and table[-1].startswith(ours[0])
    within = shortened or _ends_with(table, ours) or _ends_with(ours, theirs) or ours[:1] == table
    return Likeness.PART if is_key and within else Likeness.NONE


def _ends_with(name: Stems, end: Stems) -> bool:
    return bool(end) and name[-len(end) :] == end


_KEY_STEMS = frozenset(map(stem, KEY_WORDS))
