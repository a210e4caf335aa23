"""A tree for a query that sqlglot cannot parse whole. The query itself runs as it was written.

Rules need only a query's tables, names and types. So an expression that sqlglot does not know,
such as `net <<= ANY (SELECT ...)`, is shown to it as `(f("net", (SELECT ...)))`. No table can get
lost on the way, since the tree is then held against `layout.table_places`.
"""

from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from sqlglot import exp

from marsql_sandbox.worker.guard import layout
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.layout import NAME, parts, phrases
from marsql_sandbox.worker.guard.operands import Operands, opens_query
from marsql_sandbox.worker.guard.syntax import SEARCH_OR_CYCLE, SYSTEM_TIME
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.guard.trees import made_up, parse, parse_edited
from marsql_sandbox.worker.wire import QueryFailure

# What sqlglot lacks or misreads, and holds no expression.
_LEFT_OUT = (
    rf"{SEARCH_OR_CYCLE}|{SYSTEM_TIME}|(?<=xmlparse \( )(?:content|document) "
    rf"|using \( (?:{NAME}|, )+\) (?P<it>as {NAME})"
)
_SIDE = "natural|left|right|full|inner|outer|cross|semi|anti|asof|positional"
_BOUNDARY = (
    r"(?<!\. )(?<!\bas )(?:(?:select|where|having|qualify|limit|union|intersect|except|,"
    rf"|(?:group|order) by|(?<!distinct )(?:from|on)|(?:(?:{_SIDE}) )*join) "
    rf"|(?<!select )straight_join |values (?=\( )|window (?={NAME}as ))"
)
# For each clause that lists expressions, a query in which sqlglot can be tried on one of them.
_TRIALS = {
    **dict.fromkeys(("select", "values"), "SELECT"),
    **dict.fromkeys(("on", "where", "having", "qualify"), "SELECT 1 WHERE"),
    "group": "SELECT 1 GROUP BY",
    "order": "SELECT 1 ORDER BY",
    "limit": "SELECT 1 LIMIT",
    "window": "SELECT 1 WINDOW",
}
_DECLARING_FUNCTIONS = ("json_table", "xmltable")


class SimplifiedTree(NamedTuple):
    tree: exp.Expr
    types: tuple[str, ...] = ()
    """Those that the query names and the tree lacks."""


def parse_or_simplify(sql: str, tokens: list[Token], guard: Guard) -> SimplifiedTree:
    simplifier = Simplifier(tokens, guard)
    left_out = set(chain.from_iterable(phrases(_LEFT_OUT, tokens)))
    if not (left_out or simplifier.has_odd_source):
        with suppress(QueryFailure):
            return SimplifiedTree(parse(sql, tokens, guard))
    with suppress(QueryFailure, RecursionError):
        edited = simplifier.statement([token for token in tokens if token not in left_out])
        return SimplifiedTree(parse_edited(edited, guard), tuple(simplifier.operands.types))
    # For the complaint about the query's own text.
    return SimplifiedTree(parse(sql, tokens, guard))


class Simplifier:
    def __init__(self, tokens: list[Token], guard: Guard) -> None:
        self._guard = guard
        self.operands = Operands(guard, self.statement)
        paths = (layout.path_at(tokens, place) for place in layout.table_places(tokens, guard))
        self._called = {path[-1] for path, after in paths if after == "("}
        self.has_odd_source = any(
            name.bare in _DECLARING_FUNCTIONS or self._is_searched(name) for name in self._called
        )

    def statement(self, tokens: list[Token], clause: str = "") -> list[Token]:
        pieces = parts(tokens)
        if own := self._guard.simplified(self, pieces):
            return own
        edited: list[Token] = []
        item: list[Token] = []
        boundaries = {
            token: words[0].bare
            for words in phrases(_BOUNDARY, [piece[0] for piece in pieces])
            for token in words
        }
        for piece in pieces:
            if (word := boundaries.get(piece[0])) is None:
                item += piece
                continue
            edited += self._item(item, clause)
            item = []
            if word != "," or clause == "on":
                clause = word if word in _TRIALS else "from"
            joins = (word, clause) == (",", "from") and self._guard.on_follows_comma
            edited += made_up("CROSS JOIN") if joins else piece
        return edited + self._item(item, clause)

    def _item(self, tokens: list[Token], clause: str) -> list[Token]:
        if clause not in _TRIALS or not tokens:
            return self._source(tokens)
        edited = self._with_subqueries(tokens)
        with suppress(QueryFailure):
            parse_edited([*made_up(_TRIALS[clause]), *edited], self._guard)
            return edited
        if clause == "window":
            call = self.operands.call(tokens[2:])
            return [*tokens[:2], *made_up("( ORDER BY"), *call, *made_up(")")]
        return self.operands.selected(tokens) if clause == "select" else self.operands.call(tokens)

    def _with_subqueries(self, tokens: list[Token]) -> list[Token]:
        edited = []
        for piece in parts(tokens):
            if opens_query(piece):
                edited += self.operands.subquery(piece)
            elif len(piece) > 1:
                edited += [piece[0], *self._with_subqueries(piece[1:-1]), piece[-1]]
            else:
                edited += piece
        return edited

    def _source(self, tokens: list[Token]) -> list[Token]:
        """An item of FROM or of WITH."""
        edited: list[Token] = []
        for piece in parts(tokens):
            if len(piece) == 1 or not edited or edited[-1] not in self._called:
                edited += self._joined(piece) if not edited else self._with_subqueries(piece)
            elif edited[-1].bare in _DECLARING_FUNCTIONS:
                edited[-1:] = self.operands.declared([edited[-1], *piece])
            elif not self._is_searched(edited[-1]):
                # Under another name, since sqlglot counts the arguments of functions that it knows.
                unknown = edited[-1]._replace(kind="word", text="_" * len(edited[-1].text))
                edited[-1:] = [unknown, *self.operands.call([edited[-1], *piece])]
        return edited

    def _joined(self, piece: list[Token]) -> list[Token]:
        """Tables in parentheses, or in MySQL's `{OJ ...}`."""
        if len(piece) == 1 or opens_query(piece):
            return self._with_subqueries(piece)
        inside = piece[2:-1] if piece[0].bare == "{" else piece[1:-1]
        return [*made_up("("), *self.statement(inside, "from"), *made_up(")")]

    def _is_searched(self, name: Token) -> bool:
        return self._guard.searches_tables and name.name not in self._guard.table_functions
