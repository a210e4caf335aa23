"""How PostgreSQL cuts text into tokens. DuckDB took its parser from there."""

import re

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.failures import bad_syntax, unclear
from marsql_sandbox.worker.guard.tokens import (
    BLOCK_COMMENT,
    DOUBLE_QUOTES,
    ESCAPING_STRING,
    LETTER,
    PLAIN_STRING,
    Token,
    lexer,
    scan,
)

# Not of NUL, a quote, or half of a surrogate pair.
_UNICODE_ESCAPE = re.compile(r"\\(?!0000|0022|d[89a-f])([0-9a-f]{4})", re.IGNORECASE)
_COMMENT_MARK = re.compile(r"/\*|\*/")
# Some versions find a keyword at the end of `1.0_1from` and `0b1from`.
_RUN_ON = re.compile(r"[\d._e+-]*\d_\d+[a-z]|0(?:x[\da-f_]+[g-z]|[bo][\d_]+[a-z])")


class PostgresLexing(Guard):
    odd_number = _RUN_ON
    quoted_builtins = True

    def make_lexer(self) -> re.Pattern[str]:
        return lexer(
            comment=rf"--[^\n]* | {BLOCK_COMMENT}",
            string=rf"""[eE]{ESCAPING_STRING} | {PLAIN_STRING}
                | (?P<tag>\$(?:{LETTER}(?:{LETTER}|[0-9])*+)?\$) .*? (?:(?P=tag)|\Z)""",
            quoted=DOUBLE_QUOTES,
        )

    def check_neighbours(self, sql: str, before: Token, token: Token) -> None:
        if token.kind == "quoted" and before.text == "&" and sql[before.start - 1] in "uU":
            raise unclear("A name with Unicode escapes")
        if token.kind != "string":
            return
        # A string that continues another takes over its rule for backslashes.
        if before.kind == "string" and "\\" in token.text:
            raise unclear("A backslash in a continued string")
        # Versions differ in where `0x1e'…'` and `1_0$$…$$` end their numbers.
        is_tail = before.kind == "word" and sql[before.start - 1 : before.start].isdigit()
        if before.end == token.start and (before.kind == "number" or is_tail):
            raise unclear("A string that touches a number")


def with_plain_names(sql: str, guard: Guard) -> str:
    """PostgreSQL's `U&"d\\0061ta"` as `"data"`. Rarer escapes stay, for `tokenize` to turn down."""
    tokens = list(scan(sql, guard)) if '&"' in sql else []
    if any(token.bare == "uescape" for token in tokens):
        return sql
    for letter, name in reversed(list(zip(tokens, tokens[2:], strict=False))):
        is_escaped = name.kind == "quoted" and sql[letter.start : name.start].lower() == "u&"
        if is_escaped and "\\" not in _UNICODE_ESCAPE.sub("", name.text):
            plain = _UNICODE_ESCAPE.sub(lambda found: chr(int(found[1], 16)), name.text)
            sql = f"{sql[: letter.start]} {plain}{sql[name.end :]}"
    return sql


def nested_comment_end(sql: str, start: int) -> int:
    depth = 0
    for mark in _COMMENT_MARK.finditer(sql, start):
        depth += 1 if mark[0] == "/*" else -1
        if not depth:
            return mark.end()
    raise bad_syntax(f"Never closed at {sql[start : start + 30]!r}.")
