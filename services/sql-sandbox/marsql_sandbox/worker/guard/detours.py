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
_BUILTIN_HOMES = {"postgresql": "pg_catalog", "duckdb": "main"}
_BUILTIN_TYPES = {"bpchar", "date", "name", "text", "tsquery", "tsvector"}
_FUNCTIONS_WITH_FROM = {"extract", "overlay", "substr", "substring", "trim"}
_BEFORE_SOURCE = {"from", "join", "lateral"}
_SOURCE_OPENERS = {"select", "with", "values", "from", "lateral", "only", "pivot", "unpivot"}
_EDGE = Token("symbol", "", -1)


def refuse_detours(query: Query) -> None:
    _check_words(query)
    _check_tables(query)
    _check_sources(query)
    _check_calls(query)
    if query.dialect in ("postgresql", "duckdb"):
        _check_named_types(query)
    if query.dialect == "postgresql":
        _check_row_types(query)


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
        elif token.bare in _BEFORE_SOURCE and before.bare not in (
            ".",
            "as",
            "distinct",
        ):
            expected = openers[-1] not in _FUNCTIONS_WITH_FROM


def _check_tables(query: Query) -> None:
    for table in query.tree.find_all(exp.Table):
        if isinstance(table.this, exp.Func) and "start" in table.this.meta:
            written = query.sql[slice(*query.span(table.this))]
            if written.lower() not in TABLE_FUNCTIONS:
                raise restricted(f"Reading {written}()")
        elif not isinstance(table.this, exp.Identifier):
            raise restricted("This kind of table")


def _check_calls(query: Query) -> None:
    """Calls are found among the tokens, since sqlglot renames the functions that it knows."""
    with_column_lists = {
        alias.this.meta.get("start")
        for alias in query.tree.find_all(exp.TableAlias)
        if alias.this and alias.columns
    }
    for place, (before, token, after) in enumerate(_neighbours(query)):
        if after.bare != "(" or token.kind in ("symbol", "number", "string"):
            continue
        if before.bare == ".":
            owner = query.tokens[place - 2]
            is_known = owner.bare == _BUILTIN_HOMES.get(query.dialect) and _is_builtin(query, token)
        else:
            is_syntax = token.bare in KEYWORDS or token.start in with_column_lists
            is_known = is_syntax or _is_builtin(query, token)
        if not is_known:
            start = query.tokens[place - 2].start if before.bare == "." else token.start
            raise restricted(f"The function {query.sql[start : token.end]}()")


def _is_builtin(query: Query, name: Token) -> bool:
    # To MySQL, a quoted name can be a stored function's.
    may_be_quoted = name.kind == "quoted" and query.dialect != "mysql"
    return (name.text[1:-1] if may_be_quoted else name.bare) in FUNCTIONS[query.dialect]


def _check_named_types(query: Query) -> None:
    """An enum or a composite type tells of the columns that have it."""
    for kind in query.tree.find_all(exp.DataType):
        if kind.this == exp.DataType.Type.USERDEFINED:
            name = kind.sql().lower()
            if name not in query.access.types and name not in _BUILTIN_TYPES:
                raise restricted(f"The type {name}")


def _check_row_types(query: Query) -> None:
    """Every table is also a type, and some types look names up in the catalogue."""

    def is_table(name: str) -> bool:
        relations = query.access.relations
        return any(r.hidden for key in (name, name.lstrip("_")) for r in relations.get(key, ()))

    # sqlglot takes other engines' types, such as `image`, for built in, and keeps no spelling.
    names = {name.meta.get("start") for name in query.tree.find_all(exp.Identifier)}
    for before, token, after in _neighbours(query):
        is_declared = token.start not in names and after.bare in (")", ",", "[", "array")
        is_type = before.bare == ":" or is_declared or after.kind == "string"
        is_builtin = token.bare in KEYWORDS or token.bare in _BUILTIN_TYPES
        is_row_type = is_type and not is_builtin and is_table(token.name)
        if is_row_type or _CATALOGUE_TYPES.fullmatch(token.name):
            raise restricted(f"The type {token.text}")
