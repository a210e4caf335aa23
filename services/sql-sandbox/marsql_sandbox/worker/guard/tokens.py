"""SQL cut into tokens by each server's own rules for quotes and comments.

sqlglot is lenient by design, and what it takes for a string or a comment a server may run. So the
guard finds those itself, and turns down the spellings on which servers or their versions disagree.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple, cast

from marsql_sandbox.worker.guard.failures import bad_syntax, unclear

if TYPE_CHECKING:
    from marsql_sandbox.worker.guard.base import Guard

Kind = Literal["comment", "string", "quoted", "number", "word", "symbol"]


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def bare(self) -> str:
        """A keyword, an unquoted name or a symbol, in lower case."""
        return self.text.lower() if self.kind in ("word", "symbol") else ""

    @property
    def name(self) -> str:
        """A name in lower case, however it is quoted."""
        return self.text[1:-1].lower() if self.kind == "quoted" else self.bare

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted")


# DuckDB turns these into blanks before it parses; other servers take them for letters.
_WIDE_BLANKS = r"\x85\xa0\u1680\u2000-\u200f\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
LETTER = rf"(?:[A-Za-z_]|[^\x00-\x7f{_WIDE_BLANKS}])"
BLOCK_COMMENT = r"/\*.*?\*/"
PLAIN_STRING = r"'(?:[^']|'')*+'"
ESCAPING_STRING = r"'(?:[^'\\]|''|\\.)*+'"
DOUBLE_QUOTES = r'"(?:[^"]|"")*+"'
BACKTICKS = r"`(?:[^`]|``)*+`"


def lexer(comment: str, string: str, quoted: str) -> re.Pattern[str]:
    return re.compile(
        rf"""[ \t\n\r\f]+ | (?P<comment>{comment}) | (?P<string>{string}) | (?P<quoted>{quoted})
        | (?P<number>(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?)
        | (?P<word>{LETTER}(?:{LETTER}|[0-9$])*+)
        | (?P<symbol>:=|(?!/\*)[-+*/<>=~!@\#%^&|?$()\[\]{{}},.:;])""",
        re.DOTALL | re.VERBOSE,
    )


def tokenize(sql: str, guard: "Guard") -> list[Token]:
    """The tokens, without blanks and comments."""
    return list(_tokens(sql, guard))


@lru_cache(maxsize=2)  # each layer of the guard asks for the same query's
def _tokens(sql: str, guard: "Guard") -> list[Token]:
    if "\0" in sql:
        raise bad_syntax("The query holds a NUL character.")
    tokens: list[Token] = []
    for token in scan(sql, guard):
        if token.kind == "comment":
            guard.check_comment(token.text)
            continue
        if tokens:
            _check_number(tokens[-1], token, guard)
            guard.check_neighbours(sql, tokens[-1], token)
        tokens.append(token)
    return tokens


def uncommented(sql: str, tokens: list[Token]) -> str:
    """The tokens at their own offsets, with blanks for all else."""
    pieces, end = [], 0
    for token in tokens:
        pieces += [" " * (token.start - end), token.text]
        end = token.end
    return "".join(pieces)


def scan(sql: str, guard: "Guard") -> Iterator[Token]:
    start = 0
    while start < len(sql):
        if (found := guard.lexer.match(sql, start)) is None:
            rest = sql[start : start + 30]
            cause = "Never closed" if rest[0] in "'\"/" else "Unexpected character"
            raise bad_syntax(f"{cause} at {rest!r}.")
        end = guard.token_end(sql, found)
        if found.lastgroup:
            yield Token(cast(Kind, found.lastgroup), sql[start:end], start)
        start = end


def _check_number(number: Token, token: Token, guard: "Guard") -> None:
    touches = number.kind == "number" and number.end == token.start
    if touches and guard.odd_number and guard.odd_number.match(number.text + token.bare):
        raise unclear("A word that touches a number")
