"""Changes to a query's text."""

from collections.abc import Iterable
from typing import NamedTuple

from marsql_sandbox.worker.guard.tokens import Token


class Edit(NamedTuple):
    start: int
    end: int
    text: str


class VisibleTable(NamedTuple):
    """The parts of a subquery of visible columns, and the span of the table that it replaces."""

    start: int
    end: int
    columns: str
    table: str
    alias: str


def edited(sql: str, edits: Iterable[Edit]) -> str:
    pieces, done = [], 0
    for edit in sorted(edits):
        pieces += [sql[done : edit.start], edit.text]
        done = edit.end
    return "".join([*pieces, sql[done:]])


def text_of(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens)


def replaced(tokens: list[Token], text: str) -> Edit:
    return Edit(tokens[0].start, tokens[-1].end, text)
