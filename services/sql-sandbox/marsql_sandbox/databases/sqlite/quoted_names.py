"""Names in double quotes that SQLite took for text, since no column has them.

`city = "Paris"` is meant so, and `"nmae" = 'x'` is not. Where the name stands tells them apart.
"""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from enum import IntEnum
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from marsql_sandbox.databases.sqlite.catalogue import column_names, relations
from marsql_sandbox.worker.catalogue import quoted
from marsql_sandbox.worker.hints.wording import is_typo, nearest, series
from marsql_sandbox.worker.wire import Caveat

if TYPE_CHECKING:
    from marsql_sandbox.worker.guard.relations import Access

MOST_CAVEATS = 3
MOST_NAMES_CHECKED = 32

_TOKEN = re.compile(
    r"""--[^\n]* | /\*.*?(?:\*/|\Z)
    | (?P<token> '(?:[^']|'')*+' | "(?:[^"]|"")*+" | `[^`]*` | \[[^]]*] | [<>=!|]+ | \w+ | \S )""",
    re.DOTALL | re.VERBOSE,
)
_CLAUSES = {"SELECT", "FROM", "WHERE", "BY", "HAVING", "LIMIT"}
_ORDERING = {"<", "<=", ">", ">="}
_COMPARING = {"=", "==", "!=", "<>", "IS", "LIKE", "GLOB", "BETWEEN", *_ORDERING}
_TESTING = {"IN", "NOT", "ISNULL", "NOTNULL", *_COMPARING}
_ARITHMETIC = {"+", "-", "*", "/", "%"}
_AGGREGATES = {"AVG", "COUNT", "GROUP_CONCAT", "MAX", "MIN", "SUM", "TOTAL"}
_CONSTANT = re.compile(r"['\d-]|NULL$")
_MAY_BE_NAME = re.compile(r"(?!%|now$).*[^\W\d_]", re.IGNORECASE)
_CODE_LIKE = re.compile("_|[a-z][A-Z]")
_UNKNOWN = "no such column: "


class Suspicion(IntEnum):
    """What it takes to doubt that text was meant."""

    IF_TYPO = 1
    IF_NEAR = 2
    ALWAYS = 3


class _Quoted(NamedTuple):
    name: str
    span: tuple[int, int]
    suspicion: Suspicion


def caveats(db: sqlite3.Connection, statement: str, access: "Access | None") -> list[Caveat]:
    tokens = [match for match in _TOKEN.finditer(statement) if match["token"]]
    texts = dict(_taken_for_text(db, statement, list(_suspects(tokens))))
    if not texts:
        return []
    words = [_unquoted(token[0]) for token in tokens]
    columns = _columns(db, words, access)
    if not columns:
        return []
    coined = [word for before, word in pairwise(words) if before.upper() == "AS"]
    found = (_caveat(name, suspicion, columns, coined) for name, suspicion in texts.items())
    return list(filter(None, found))[:MOST_CAVEATS]


def _suspects(tokens: list[re.Match[str]]) -> Iterator[_Quoted]:
    words = ["", *(token[0].upper() for token in tokens), ""]
    # For each open parenthesis: the clause that is being read in it, or else the word before it.
    contexts = [""]
    for place, token in enumerate(tokens):
        before, word, after = words[place : place + 3]
        if word == "(":
            contexts.append(before)
        elif word == ")":
            contexts = contexts[:-1] or [""]
        elif word in _CLAUSES:
            contexts[-1] = word
        elif word[0] == '"' and "." not in (before, after):
            name, following = _unquoted(token[0]), words[place + 2 : place + 6]
            suspicion = _suspicion(name, contexts[-1], before, following)
            if suspicion and _MAY_BE_NAME.match(name):
                yield _Quoted(name, token.span(), suspicion)


def _suspicion(name: str, context: str, before: str, following: list[str]) -> Suspicion | None:
    after = following[0]
    if "||" in (before, after):
        return Suspicion.IF_TYPO
    if before in _ARITHMETIC or after in _ARITHMETIC:
        return Suspicion.ALWAYS
    if before in _COMPARING or context == "IN":
        return Suspicion.IF_TYPO if before in _ORDERING or _CODE_LIKE.search(name) else None
    if after in _TESTING:
        other = next((word for word in following if word not in _TESTING and word != "("), "")
        return Suspicion.ALWAYS if _CONSTANT.match(other) else Suspicion.IF_NEAR
    if before in ("(", "DISTINCT") and context in _AGGREGATES:
        return Suspicion.ALWAYS
    if before in ("SELECT", "DISTINCT", "BY", ",") and context in ("SELECT", "BY"):
        # Text that labels rows is given an alias.
        is_bare = context == "BY" or after in (",", "FROM")
        return Suspicion.ALWAYS if is_bare else Suspicion.IF_NEAR
    return Suspicion.IF_NEAR if before in ("(", "CASE") else Suspicion.IF_TYPO


def _taken_for_text(
    db: sqlite3.Connection, statement: str, suspects: list[_Quoted]
) -> Iterator[tuple[str, Suspicion]]:
    """SQLite itself tells: in backticks, a name that no column has is an error."""
    for _ in range(MOST_NAMES_CHECKED):
        name = _first_unknown(db, _in_backticks(statement, suspects)) if suspects else None
        if not (alike := [each.suspicion for each in suspects if each.name == name]):
            return
        yield str(name), max(alike)
        suspects = [each for each in suspects if each.name != name]


def _in_backticks(statement: str, names: list[_Quoted]) -> str:
    pieces, done = [], 0
    for name, (start, end), _ in names:
        pieces += [statement[done:start], " `", name.replace("`", "``"), "` "]
        done = end
    return "".join([*pieces, statement[done:]])


def _first_unknown(db: sqlite3.Connection, statement: str) -> str | None:
    try:
        with closing(db.execute(f"EXPLAIN QUERY PLAN {statement}")):
            return None
    except sqlite3.OperationalError as error:
        return str(error).removeprefix(_UNKNOWN)


def _columns(db: sqlite3.Connection, words: list[str], access: "Access | None") -> list[str]:
    """The visible columns of the tables that the query names."""
    named = dict.fromkeys(map(str.lower, words))
    if access is None:
        tables = (name for name, _ in relations(db) if name.lower() in named)
        listed = [column for table in tables for column in column_names(db, table)]
    else:
        visible = (each for name in named for each in access.relations.get(name, ()))
        listed = [column for relation in visible for column in relation.columns]
    return list(dict.fromkeys(listed))


def _caveat(
    name: str, suspicion: Suspicion, columns: list[str], coined: Sequence[str]
) -> Caveat | None:
    others = [other for other in (*columns, *coined) if other.lower() != name.lower()]
    if suspicion == Suspicion.IF_TYPO:
        others = [other for other in others if is_typo(name, other)]
    if near := nearest(name, others):
        advice = f"the nearest column is {quoted(near[1])}"
    elif suspicion == Suspicion.ALWAYS:
        advice = f"the columns are {series(list(map(quoted, columns)))}"
    else:
        return None
    taken = f"There is no column {quoted(name)}, so SQLite took it for text"
    return Caveat("name_taken_for_text", f"{taken}; {advice}. Text belongs in single quotes.")


def _unquoted(token: str) -> str:
    mark = token[0]
    return token[1:-1].replace(mark * 2, mark) if mark in '"`[' else token
