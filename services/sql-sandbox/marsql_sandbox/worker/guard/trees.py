"""From tokens to sqlglot's syntax tree, provided that sqlglot reads the text as the server will."""

import logging

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokenizer_core import Token as TheirToken

from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.failures import bad_syntax, unclear
from marsql_sandbox.worker.guard.tokens import Token, uncommented

# Its warnings quote the query, and a worker's standard error is the service's log.
logging.getLogger("sqlglot").setLevel(logging.CRITICAL)


def grammar(guard: Guard) -> Dialect:
    return Dialect.get_or_raise(guard.dialect.sqlglot)


def parse(sql: str, tokens: list[Token], guard: Guard) -> exp.Expr:
    """The tree of one statement. Its names know their offsets in `sql`."""
    tokens = guard.for_parser(tokens)
    text, reader = uncommented(sql, tokens), grammar(guard)
    try:
        theirs = reader.tokenize(text)
        _require_agreement(tokens, theirs)
        [tree] = reader.parser().parse(theirs, text)
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise bad_syntax(f"Syntax error near {near!r}." if near else "Syntax error.") from None
    except RecursionError:
        raise bad_syntax("The query is nested too deeply.") from None
    except (
        TokenError,
        ArithmeticError,
        AssertionError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ):
        # Its builders of functions trip over arguments that they do not expect.
        tree = None
    if tree is None or tree.find(exp.Command):
        raise bad_syntax("The query cannot be parsed.")
    return tree


def made_up(text: str) -> list[Token]:
    """Tokens for `parse_edited` that the query does not have."""
    return [Token("word" if word.isalpha() else "symbol", word, -1) for word in text.split()]


def parse_edited(tokens: list[Token], guard: Guard) -> exp.Expr:
    """The tree of a query's tokens and made-up ones. Its names know their offsets in the query."""
    laid: list[Token] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        touches = before is not None and before.start >= 0 and before.end == token.start
        laid.append(token._replace(start=laid[-1].end + (not touches) if laid else 0))
    tree = parse("", laid, guard)
    pairs = [(new, old) for new, old in zip(laid, tokens, strict=True) if old.start >= 0]
    starts = {new.start: old.start for new, old in pairs}
    ends = {new.end - 1: old.end - 1 for new, old in pairs}
    for node in tree.walk():
        start, end = node.meta.pop("start", -1), node.meta.pop("end", -1)
        if start in starts and end in ends:
            node.meta.update(start=starts[start], end=ends[end])
    return tree


def _require_agreement(ours: list[Token], theirs: list[TheirToken]) -> None:
    if any(token.comments for token in theirs):
        raise unclear("Text that looks like a comment and is none")
    ends = {token.end + 1 for token in theirs}
    if any(token.end not in ends for token in ours if token.kind in ("string", "quoted")):
        raise unclear("This way of quoting")
