"""The ways to data that pass no table's name in a FROM clause. Under rules, all are refused."""

from sqlglot import exp

from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.layout import keywords, path_at, phrases, table_places
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.syntax import KEYWORDS
from marsql_sandbox.worker.guard.tokens import Token
from marsql_sandbox.worker.guard.types import check_types


def refuse_indirect_reads(query: ParsedQuery) -> None:
    _check_words(query)
    _check_tables(query)
    _check_sources(query)
    _check_calls(query)
    check_types(query)
    query.guard.check_access(query)


def _check_words(query: ParsedQuery) -> None:
    harmless = query.guard.harmless_words(query.tokens)
    for mark, (before, token, after) in zip(
        keywords(query.tokens), query.neighbours(), strict=True
    ):
        if mark in query.guard.forbidden_words and token not in harmless:
            raise restricted(token.text.upper())
        if (before.bare, token.bare) == ("(", "desc"):
            raise restricted("DESCRIBE")
        if (before.bare, token.bare, after.bare) == ("previous", "value", "for"):
            raise restricted("Reading a sequence")


def _check_sources(query: ParsedQuery) -> None:
    """Wherever the server will look for a table, sqlglot must have seen one."""
    named = {query.span(table.parts[0])[0] for table, _ in query.tables}
    for place in table_places(query.tokens, query.guard):
        path, after = path_at(query.tokens, place)
        is_call = after == "(" and path[-1].name in query.guard.table_functions
        is_dummy = [name.bare for name in path] == [query.guard.dummy_table]
        if not (path[0].start in named or is_call or is_dummy):
            raise restricted(f"Reading {query.sql[path[0].start : path[-1].end]}")


def _check_tables(query: ParsedQuery) -> None:
    """And whatever sqlglot takes for a table must be a name or a known function."""
    for table in query.nodes(exp.Table):
        if isinstance(table.this, exp.Func) and "start" in table.this.meta:
            written = query.sql[slice(*query.span(table.this))]
            if written.lower() not in query.guard.table_functions:
                raise restricted(f"Reading {written}()")
        elif not (isinstance(table.this, exp.Identifier) or table.args.get("rows_from")):
            raise restricted("This kind of table")


def _check_calls(query: ParsedQuery) -> None:
    """Calls are found among the tokens, since sqlglot renames the functions that it knows."""
    no_calls = _before_other_parentheses(query)
    for place, (before, token, after) in enumerate(query.neighbours()):
        if after.bare != "(" or not token.is_name or token.start in no_calls:
            continue
        if before.bare == ".":
            owner = query.tokens[place - 2]
            if not (_is_builtin(query, token) and query.guard.may_own_builtin(owner, query.access)):
                raise restricted(f"The function {query.sql[owner.start : token.end]}()")
        elif not (token.bare in KEYWORDS or _is_builtin(query, token)):
            raise restricted(f"The function {token.text}()")


def _before_other_parentheses(query: ParsedQuery) -> set[int | None]:
    """Where there are keywords, aliases with lists of columns, and searched tables."""
    patterns = query.guard.before_parenthesis
    found = (phrase for pattern in patterns for phrase in phrases(pattern, query.tokens))
    starts: set[int | None] = {phrase[0].start for phrase in found}
    marks = keywords(query.tokens)
    starts.update(t.start for mark, t in zip(marks, query.tokens[1:], strict=False) if mark == "as")
    aliases = query.nodes(exp.TableAlias)
    starts.update(alias.this.meta.get("start") for alias in aliases if alias.this and alias.columns)
    if query.guard.searches_tables:
        starts.update(table.this.meta.get("start") for table, _ in query.tables)
    return starts


def _is_builtin(query: ParsedQuery, name: Token) -> bool:
    may_be_quoted = name.kind == "quoted" and query.guard.quoted_builtins
    return (name.text[1:-1] if may_be_quoted else name.bare) in query.guard.functions
