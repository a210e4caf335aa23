"""What a SELECT can do besides reading: write, lock, signal, run other SQL or open a file."""

from itertools import pairwise

from marsql_sandbox.worker.guard.base import Guard, Macros
from marsql_sandbox.worker.guard.failures import not_read_only
from marsql_sandbox.worker.guard.layout import NAME, keywords, phrases
from marsql_sandbox.worker.guard.tokens import Token

_UNSAFE_PHRASES = (
    r"(?:for (?:no key |key )?(?:update|share)|lock in share mode|next value for"
    r"|procedure analyse|delete from|(?:insert|replace|merge) into) "
    # Where a CTE's statement starts.
    r"|(?:as|materialized) \( (?P<it>(?:insert|copy|truncate|create|drop|alter|call) )"
    rf"(?={NAME}[^,)])"
)


def check(sql: str, tokens: list[Token], guard: Guard, macros: Macros) -> None:
    """By the tokens, since a server knows more SQL than any parser here."""
    _check_clauses(tokens, guard)
    for token, after in pairwise(tokens):
        if after.bare == "(" and guard.is_unsafe_call(token.name):
            raise not_read_only(f"{token.name}()")
    guard.check_effects(sql, tokens, macros)


def _check_clauses(tokens: list[Token], guard: Guard) -> None:
    if phrase := next(phrases(_UNSAFE_PHRASES, tokens), None):
        raise not_read_only(" ".join(token.text for token in phrase).upper())
    marks = keywords(tokens)
    if "update" in marks and any(token.bare == "set" for token in tokens[marks.index("update") :]):
        raise not_read_only("UPDATE")
    harmless = guard.harmless_intos(tokens)
    if any(token.bare == "into" and token not in harmless for token in tokens):
        raise not_read_only("INTO")
