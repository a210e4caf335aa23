"""The ways to data that pass no table's name in a FROM clause. Under rules, all are refused."""

import re
from collections.abc import Iterator

from sqlglot import exp

from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.query import Query
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.guard.vocabulary import FUNCTIONS, KEYWORDS, TABLE_FUNCTIONS

_FORBIDDEN = {
    "sqlite": {"table", "$", "@", ":", "#"},
    "postgresql": {"table"},
    "mysql": {"table", "@", "{"},
    "duckdb": {"table", "show", "describe", "summarize"},
}
_CATALOGUE_TYPES = re.compile(
    r"_*(reg(class|collation|config|dictionary|namespace|oper|operator|proc|procedure|role|type)"
    r"|aclitem)"
)
_FUNCTIONS_WITH_FROM = {"extract", "overlay", "substr", "substring", "trim"}
_SOURCE_OPENERS = {"select", "with", "values", "from", "lateral", "only", "pivot", "unpivot"}
_EDGE = Token("symbol", "", -1)


def refuse_detours(query: Query) -> None:
    _check_words(query)
    _check_sources(query)
    _check_calls(query)
    if query.dialect in ("postgresql", "duckdb"):
        _check_types(query)


def _neighbours(query: Query) -> Iterator[tuple[Token, Token, Token]]:
    tokens = query.tokens
    return zip([_EDGE, *tokens], tokens, [*tokens[1:], _EDGE], strict=False)


def _check_words(query: Query) -> None:
    for before, token, after in _neighbours(query):
        is_name = before.bare in (".", "as") and token.kind == "word" and after.kind != "word"
        if token.bare in _FORBIDDEN[query.dialect] and not is_name:
            raise restricted(token.text.upper())
        if (before.bare, token.bare) == ("(", "desc"):
            raise restricted("DESCRIBE")
        if query.dialect == "sqlite" and token.bare == "in" and after.bare != "(":
            raise restricted("IN before a table's name")


def _check_sources(query: Query) -> None:
    """Wherever the server will look for a table, sqlglot must have seen one."""
    for table in query.tree.find_all(exp.Table):
        if not isinstance(table.this, exp.Identifier | exp.Func):
            raise restricted("This way of naming a table")
    named = {query.span(table.parts[0])[0] for table, _ in query.tables}
    openers, expected = [""], False
    for before, token, after in _neighbours(query):
        if expected and token.bare != "(":
            is_call = after.bare == "(" and token.name in TABLE_FUNCTIONS
            is_dual = query.dialect == "mysql" and token.bare == "dual"
            if not (token.start in named or token.bare in _SOURCE_OPENERS or is_call or is_dual):
                raise restricted(f"Reading {token.text}")
            expected = False
        if token.bare == "(":
            openers.append(before.bare)
        elif token.bare == ")":
            openers = openers[:-1] or [""]
        elif token.bare in ("from", "join") and before.bare not in (".", "as", "distinct"):
            expected = openers[-1] not in _FUNCTIONS_WITH_FROM
    for table in query.tree.find_all(exp.Table):
        if isinstance(call := table.this, exp.Func):
            written = query.sql[slice(*query.span(call))]
            if written.lower() not in TABLE_FUNCTIONS:
                raise restricted(f"Reading {written}()")


def _check_calls(query: Query) -> None:
    """Calls are found among the tokens, since sqlglot renames the functions that it knows."""
    with_column_lists = {
        alias.this.meta.get("start")
        for alias in query.tree.find_all(exp.TableAlias)
        if alias.this and alias.columns
    }
    for before, token, after in _neighbours(query):
        if after.bare != "(" or token.kind in ("symbol", "number", "string"):
            continue
        is_known = token.bare in KEYWORDS or token.bare in FUNCTIONS[query.dialect]
        if before.bare == "." or not (is_known or token.start in with_column_lists):
            raise restricted(f"The function {'.' * (before.bare == '.')}{token.text}()")


def _check_types(query: Query) -> None:
    """Every table is also a type, and some types look names up in the catalogue."""

    def is_table(name: str) -> bool:
        relations = query.access.relations
        return any(r.hidden for key in (name, name.lstrip("_")) for r in relations.get(key, ()))

    for kind in query.tree.find_all(exp.DataType):
        if kind.this == exp.DataType.Type.USERDEFINED:
            name = kind.sql().lower()
            if name not in query.access.types and name not in ("bpchar", "name", "tsvector"):
                raise restricted(f"The type {name}")
    for before, token, after in _neighbours(query):
        is_cast = before.bare == ":" or (before.bare == "as" and after.bare in (")", "["))
        is_literal = after.kind == "string" and token.bare not in KEYWORDS
        is_builtin = token.name in query.access.types or token.bare == "date"
        if _CATALOGUE_TYPES.fullmatch(token.name) or (
            query.dialect == "postgresql"
            and (is_cast or is_literal)
            and is_table(token.name)
            and not is_builtin
        ):
            raise restricted(f"The type {token.text}")
