"""What the guard knows of DuckDB."""

import json
import re
from collections.abc import Iterator
from itertools import chain

from marsql_core.sql.dialect import word_set
from marsql_sandbox.databases.duckdb import vocabulary
from marsql_sandbox.databases.postgresql.tokens import PostgresLexing
from marsql_sandbox.worker.guard.base import Macros, any_of
from marsql_sandbox.worker.guard.edits import Edit, replaced, text_of
from marsql_sandbox.worker.guard.failures import not_read_only, restricted
from marsql_sandbox.worker.guard.layout import (
    NAME,
    PATH,
    keywords,
    parts,
    path_at,
    phrases,
    table_places,
)
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.relations import Access
from marsql_sandbox.worker.guard.simplifying import Simplifier
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.guard.trees import made_up

_READING_TABLE_FUNCTIONS = any_of(r"""
    range generate_series unnest repeat repeat_row json_each json_tree summary test_all_types
    duckdb_(columns|constraints|databases|dependencies|functions|indexes|keywords|schemas)
    duckdb_(sequences|tables|types|views) pg_timezone_names icu_calendar_names
    pragma_(table_info|show|version|collations|database_size|storage_info)
""")
_FUNCTIONS_OF_A_TABLE = ("histogram", "histogram_values")
_FILE_NAME = re.compile(
    r".*://.*|.*\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro|arrows?|db|ddb|duckdb|sqlite3?"
    r"|shp|gpkg|fgb|vortex|lance)(\.(gz|zst))?(\?.*)?",
    re.IGNORECASE | re.DOTALL,
)
_TYPED_BY_TEXT = {"from_json", "from_json_strict", "json_transform", "json_transform_strict"}
_VERBS = word_set("describe pivot pivot_longer pivot_wider show summarize unpivot")


class DuckdbGuard(PostgresLexing):
    unsafe_functions = vocabulary.UNSAFE_FUNCTIONS
    functions = vocabulary.FUNCTIONS
    # In FROM, a name can be another function's: there `histogram` reads the table that it is given.
    table_functions = word_set("generate_series json_each json_tree range repeat repeat_row unnest")
    builtin_namespace = "main"
    before_parenthesis = (
        r"(?:glob|placing) ",
        r"using (?P<it>key )(?=\( [^()]*\) as (?:\(|not|materialized) )",
        r"(?:include|exclude) (?P<it>nulls )",
        r"(?:using sample|tablesample) (?P<it>reservoir )",
        r"(?:using (?P<it>sample )|tablesample )(?=\( 0 (?:rows|percent|%) )",
        r"0 (?P<it>(?:percent|rows) )",
    )
    forbidden_words = word_set("table show describe summarize")
    types = vocabulary.TYPES
    system_columns = word_set("rowid")
    views_see_own_namespace = True
    converts_strings = True
    has_struct_fields = True
    describes_all_namespaces = True

    def harmless_intos(self, tokens: list[Token]) -> list[Token]:
        unpivots = not {"unpivot", "pivot_longer"}.isdisjoint(keywords(tokens))
        return [phrase[0] for phrase in phrases(r"into name \S+ values? ", tokens) if unpivots]

    def check_effects(self, sql: str, tokens: list[Token], macros: Macros) -> None:
        for place in table_places(tokens, self):
            _check_source(tokens, place, macros)

    def leads_to_table(self, before: str, mark: str, after: str) -> bool:
        """An alias can come first too, as in `FROM o: orders`."""
        return ":" in (mark, after) or super().leads_to_table(before, mark, after)

    def is_table_verb(self, before: str, mark: str, is_first: bool) -> bool:
        describes = mark == "desc" and (before == "(" or is_first)
        return mark == "table" or describes or mark in _VERBS

    def simplified(self, simplifier: Simplifier, pieces: list[list[Token]]) -> list[Token] | None:
        """`PIVOT t ON ...` reads as much as `FROM t WHERE ...`."""
        heads = [piece[0] for piece in pieces]
        found = next(
            phrases(
                r"(?:^|(?<=\( ))(?:(?:un)?pivot|pivot_wider|pivot_longer) (?:\S+ )+?(?:on|using) ",
                heads,
            ),
            None,
        )
        if not found or "from" in keywords(heads[: heads.index(found[0])]):
            return None
        start, end = heads.index(found[0]), heads.index(found[-1])
        source = [*chain(*pieces[:start]), *made_up("FROM"), *chain(*pieces[start + 1 : end])]
        rest = simplifier.operands.call(list(chain(*pieces[end:])))
        return [*simplifier.statement(source), *made_up("WHERE"), *rest]

    def rewordings(self, tokens: list[Token], access: Access) -> Iterator[Edit]:
        """`x.f()` may call a function in the namespace `x`, which `(x).f()` never does."""
        for owner in phrases(rf"(?<!\. )(?P<it>{NAME}(?:\. {NAME})*)\. {NAME}(?=\( )", tokens):
            if owner[-1].name not in access.columns and owner[-1].bare != "main":
                yield replaced(owner, f"({text_of(owner)})")

    def sees_later_ctes(self, recursive: bool) -> bool:
        return False

    def may_own_builtin(self, owner: Token, access: Access) -> bool:
        """It can also be the first argument: `name.upper()`."""
        is_argument = not owner.is_name or owner.name in access.columns
        return is_argument or super().may_own_builtin(owner, access)

    def more_types(self, query: ParsedQuery) -> list[str]:
        return [*_pivoted_enums(query), *_types_in_text(query)]


def _check_source(tokens: list[Token], place: int, macros: Macros) -> None:
    """DuckDB reads a file where a table's name looks like that of one."""
    path, after = path_at(tokens, place)
    name, end = path[-1].name, place + 2 * len(path)
    if any(part.kind == "string" for part in path):
        raise not_read_only("Reading a file")
    if after != "(":
        if _FILE_NAME.fullmatch(".".join(part.name for part in path)):
            raise not_read_only("Reading a file")
    elif name in _FUNCTIONS_OF_A_TABLE and next(phrases(rf"^{PATH}, ", tokens[end:]), None):
        _check_source(tokens, end, macros)
    elif not (_READING_TABLE_FUNCTIONS.fullmatch(name) or name in macros()):
        raise not_read_only(f"The table function {name}()")


def _pivoted_enums(query: ParsedQuery) -> Iterator[str]:
    """`PIVOT t ON x IN mood` gives a column for each label of the type `mood`."""
    if any(token.bare.startswith("pivot") for token in query.tokens):
        yield from (name.name for [name] in phrases(rf"in (?P<it>{NAME})(?!\( )", query.tokens))


def _types_in_text(query: ParsedQuery) -> Iterator[str]:
    """`from_json(x, '{"a": "mood"}')` names its types in a string."""
    for place, token in enumerate(query.tokens[:-1]):
        if token.name in _TYPED_BY_TEXT and query.tokens[place + 1].bare == "(":
            call = parts(query.tokens[place + 1 :])[0]
            shape = next(phrases(r"(?:^\(|,) (?P<it>' )\) $", call), None)
            try:
                yield from _leaves(json.loads(shape[0].text[1:-1] if shape else ""))
            except (ValueError, RecursionError):
                raise restricted(f"{token.name}() without a plain structure") from None


def _leaves(shape: object) -> Iterator[str]:
    if isinstance(shape, dict | list):
        for inner in shape.values() if isinstance(shape, dict) else shape:
            yield from _leaves(inner)
    else:
        yield re.sub(r"[(\[][\d, ]*[)\]]", "", str(shape)).lower()
