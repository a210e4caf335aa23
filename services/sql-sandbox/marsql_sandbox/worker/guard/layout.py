"""What the tokens alone tell of a statement: its brackets, its phrases, and where it reads tables.

None of it rests on sqlglot, so it holds for SQL that sqlglot cannot parse, or misreads.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.tokens import Token

OPENING, CLOSING = ("(", "[", "{"), (")", "]", "}")
NAME = r'(?:(?:"|[^\x00-@\[-^`{-~][^ ]*) )'
"""In a phrase: a word, or a quoted name."""
PATH = rf"(?:{NAME}(?:\. {NAME})*+)"

_PLACEHOLDERS = {"quoted": '"', "string": "'", "number": "0"}
_FUNCTIONS_WITH_FROM = {"extract", "mid", "overlay", "substr", "substring", "trim"}


def phrases(pattern: str, tokens: list[Token]) -> Iterator[list[Token]]:
    """The tokens of each match, or of its group `it`.

    The pattern sees a blank after each token, words in lower case, and `"`, `'` or `0` for a quoted
    name, a string or a number.
    """
    text, places = _marked(tuple(tokens))
    for found in re.finditer(rf"(?<![^ ])(?:{pattern})", text):
        start, end = found.span("it" if found.groupdict().get("it") else 0)
        yield tokens[places[start] : places[end]]


@lru_cache(maxsize=2)  # one query is searched for many phrases
def _marked(tokens: tuple[Token, ...]) -> tuple[str, dict[int, int]]:
    marks = [f"{_PLACEHOLDERS.get(token.kind, token.bare)} " for token in tokens]
    starts = accumulate(map(len, marks), initial=0)
    return "".join(marks), {at: place for place, at in enumerate(starts)}


def keywords(tokens: list[Token]) -> list[str]:
    """Each token's `bare`, but nothing for a word that can only be a name."""
    marks = [""]
    for token in tokens:
        marks.append("" if token.kind == "word" and marks[-1] in (".", "as") else token.bare)
    return marks[1:]


def depths(tokens: list[Token]) -> Iterator[int]:
    """How many brackets are open after each token."""
    return accumulate((token.bare in OPENING) - (token.bare in CLOSING) for token in tokens)


def parts(tokens: list[Token]) -> list[list[Token]]:
    """Single tokens, and outermost brackets with all that they hold."""
    ends = [place for place, depth in enumerate(depths(tokens), 1) if depth <= 0]
    pieces = (tokens[a:b] for a, b in zip([0, *ends], [*ends, len(tokens)], strict=True))
    return list(filter(None, pieces))


def openers(tokens: list[Token]) -> list[str]:
    """For each token, the word before the bracket that it is in."""
    found, stack, before = [], [""], ""
    for token in tokens:
        found.append(stack[-1])
        if token.bare in OPENING:
            stack.append(before)
        elif token.bare in CLOSING and len(stack) > 1:
            stack.pop()
        before = token.bare
    return found


def path_at(tokens: list[Token], place: int) -> tuple[list[Token], str]:
    """The names of the `a.b.c` that starts at a place, and the `bare` of what follows it."""
    end = place + 1
    while end + 1 < len(tokens) and tokens[end].bare == ".":
        end += 2
    return tokens[place:end:2], tokens[end].bare if end < len(tokens) else ""


@dataclass
class _Bracket:
    lists_tables: bool = False
    """It has come to a FROM clause, so a table follows each comma."""
    lists_rows: bool = False
    """That clause has come to DuckDB's VALUES without parentheses."""
    is_call: bool = False
    """It belongs to a function that has FROM among its arguments."""


def table_places(tokens: list[Token], guard: Guard) -> Iterator[int]:
    """Each place where the server will look for a table, or for a function that gives one."""
    marks = ["", "", "", *keywords(tokens), "", ""]
    brackets, expected = [_Bracket()], False
    for place in range(len(tokens)):
        *earlier, mark, after, next_but_one = marks[place : place + 6]
        before, bracket = earlier[-1], brackets[-1]
        if mark in OPENING:
            brackets.append(_Bracket(expected, is_call=before in _FUNCTIONS_WITH_FROM))
        elif mark in CLOSING:
            brackets, expected = brackets[:-1] or [_Bracket()], False
        elif expected and guard.leads_to_table(before, mark, after):
            pass
        elif expected and mark == "values" and after in ("(", "row"):
            bracket.lists_tables, bracket.lists_rows, expected = before != "(", True, False
        elif _ends_from(before, mark, after, next_but_one, guard):
            brackets[-1], expected = _Bracket(), False
        elif mark == "," and bracket.lists_rows and after == "(":
            pass
        elif mark == "join" or (mark == "from" and _opens_from(earlier, bracket)):
            brackets[-1], expected = _Bracket(lists_tables=True), True
        elif bracket.lists_tables and (mark == "," or mark in guard.joining_words):
            expected = True
        elif guard.is_table_verb(before, mark, not place) and (
            expected or not bracket.lists_tables
        ):
            brackets[-1], expected = _Bracket(), True
        else:
            if expected:
                yield place
            bracket.lists_rows = expected = False


def _opens_from(earlier: list[str], bracket: _Bracket) -> bool:
    compares = earlier[1:] == ["is", "distinct"] or earlier == ["is", "not", "distinct"]
    return not (bracket.is_call or compares or earlier[1:] == ["for", "system_time"])


def _ends_from(before: str, mark: str, after: str, next_but_one: str, guard: Guard) -> bool:
    """Only by words that no table's alias can be, or the tables after it would be missed."""
    return (
        mark in ("select", "where", "having", "limit", *guard.set_operators)
        or (mark in ("group", "order") and after == "by" and before != "for")
        or (mark == "window" and next_but_one == "as" and after not in (",", "join", ")"))
        or (mark == "with" and before == "(")
    )
