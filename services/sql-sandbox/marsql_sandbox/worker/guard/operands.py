"""The names, subqueries and types in an expression, in a form that sqlglot can parse."""

from collections.abc import Callable, Iterator

from marsql_sandbox.worker.guard import layout
from marsql_sandbox.worker.guard.base import Guard
from marsql_sandbox.worker.guard.layout import NAME, parts, phrases
from marsql_sandbox.worker.guard.syntax import BEFORE_STRINGS, KEYWORDS
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.guard.trees import made_up

_CASTS = ("cast", "try_cast", "xmlserialize")
_NESTED_TYPES = ("map", "row", "struct", "union")
# A name without AS is an alias only after what is sure to end an expression.
_ALIAS = rf"(?:as |[\])'\"0] |end |[-+*/<>=~@#%^&|?.:] (?P<operand>{NAME}))(?P<it>{NAME})$"


def opens_query(piece: list[Token]) -> bool:
    verbs = ("select", "with", "values", "from", "pivot", "unpivot", "pivot_wider", "pivot_longer")
    return len(piece) > 2 and piece[0].bare == "(" and piece[1].bare in verbs


class Operands:
    def __init__(self, guard: Guard, statement: Callable[[list[Token]], list[Token]]) -> None:
        self._guard = guard
        self._statement = statement
        self._subqueries: dict[Token, list[Token]] = {}
        self.types: list[str] = []
        """Those that were left out."""

    def subquery(self, piece: list[Token]) -> list[Token]:
        # Kept, or each level of nesting would double the work.
        if piece[0] not in self._subqueries:
            self._subqueries[piece[0]] = [piece[0], *self._statement(piece[1:-1]), piece[-1]]
        return self._subqueries[piece[0]]

    def call(self, tokens: list[Token]) -> list[Token]:
        """`(f(NULL, ...))`, of each operand."""
        edited = made_up("( f ( NULL")
        for operand in self._operands(tokens, ""):
            edited += [*made_up(","), *operand]
        return [*edited, *made_up(") )")]

    def selected(self, tokens: list[Token]) -> list[Token]:
        """An item of a select list, which keeps its alias."""
        alias = next(phrases(_ALIAS, tokens), [])
        if alias and tokens[-2].bare != "as":
            ends = {token.bare for token in tokens[-2:]}
            if ends & KEYWORDS or any(token.bare == "operator" for token in tokens):
                alias = []
        if not alias:
            return self.call(tokens)
        return [*self.call(tokens[:-1]), *made_up("AS"), self._quoted(alias[0])]

    def declared(self, tokens: list[Token]) -> list[Token]:
        """A subquery with the columns that a JSON_TABLE or an XMLTABLE declares."""
        marks, openers = layout.keywords(tokens), layout.openers(tokens)
        columns, declaring = [], set()
        first = marks.index("columns") if "columns" in marks else len(marks)
        for place in range(first + 1, len(tokens) - 1):
            opens_item = marks[place - 1] in ("columns", ",", "(")
            is_listed = openers[place] in (marks[0], "columns")
            if opens_item and is_listed and tokens[place].is_name and tokens[place + 1].is_name:
                declaring.add(place)
                if marks[place + 1] != "for":
                    self._note_type(tokens, place + 1)
                if marks[place : place + 2] != ["nested", "path"]:
                    columns += [*made_up(", NULL AS"), self._quoted(tokens[place])]
        rest = [token for place, token in enumerate(tokens) if place not in declaring]
        return [*made_up("( SELECT"), *self.call(rest), *columns, *made_up(")")]

    def _operands(self, tokens: list[Token], opener: str) -> Iterator[list[Token]]:
        pieces = parts(tokens)
        heads = [piece[0] for piece in pieces]
        marks = ["", "", *layout.keywords(heads)]
        place = 0
        while place < len(pieces):
            piece, earlier = pieces[place], marks[place : place + 2]
            path, after = layout.path_at(heads, place) if piece[0].is_name else (piece[:1], "")
            is_operand = earlier[1] != "as" and piece[0].bare not in KEYWORDS
            if opens_query(piece):
                yield self.subquery(piece)
            elif len(piece) > 1 and earlier[1] != "operator":
                yield from self._operands(piece[1:-1], earlier[1])
            elif not piece[0].is_name:
                pass
            elif _is_type(earlier, opener, path, heads[place + 2 * len(path) - 1 :][:1]):
                self._note_type(heads, place)
            elif earlier[1] == ".":
                yield [*made_up("( NULL ) ."), *self._dotted(path)]
            elif after != "(" and (len(path) > 1 or is_operand):
                yield self._dotted(path)
            place += 2 * len(path) - 1

    def _note_type(self, tokens: list[Token], place: int) -> None:
        path, after = layout.path_at(tokens, place)
        name = ".".join(token.text.lower() for token in path)
        # No list has this name, so a type that holds other types is turned down.
        self.types.append(f"{name}(...)" if after == "(" and name in _NESTED_TYPES else name)

    def _dotted(self, path: list[Token]) -> list[Token]:
        return [token for name in path for token in (*made_up("."), self._quoted(name))][1:]

    def _quoted(self, name: Token) -> Token:
        """So that sqlglot takes it for a name, whatever word it is. Only its start stays true."""
        if name.kind != "word":
            return name
        dialect = self._guard.dialect
        text = name.text.encode().lower().decode() if dialect.folds_case else name.text
        return name._replace(kind="quoted", text=dialect.quote(text, always=True))


def _is_type(earlier: list[str], opener: str, path: list[Token], following: list[Token]) -> bool:
    if earlier == [":", ":"] or earlier[1] == "returning":
        return True
    if earlier[1] == "as":
        return opener in _CASTS
    if not following or following[0].kind != "string":
        return False
    word = path[0].bare if len(path) == 1 else ""
    is_prefix = word in ("b", "n", "x") and path[0].end == following[0].start
    return not (is_prefix or word in KEYWORDS or word in BEFORE_STRINGS)
