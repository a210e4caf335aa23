"""Putting names in double quotes, on the engines that accept neither `name` nor [name].

This works on the text, since such a query cannot be parsed until it is done.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from marsql_core.contracts.schema import Schema
from marsql_core.sql.dialects import DIALECTS

_TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | [eE]'(?:[^'\\]|''|\\.)*+' | '(?:[^']|'')*+' | (?P<tag>\$\w*\$).*?(?P=tag) | "(?:[^"]|"")*+"
    | `(?P<backticked>(?:[^`]|``)++)`
    | \w[\w$]* | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_BRACKETED = re.compile(r"\[([^\[\]]+)\]")
_WORDS = re.compile(r"[^\W\d][\w ]*")
_EXPRESSION = re.compile(r"\b(?:and|or|not|is|in|like|case|interval|null|true|false)\b", re.I)
_BEFORE_A_NAME = ("from", "join", "as", ".")
_BEFORE_A_VALUE = re.compile(
    r"select|distinct|all|with|recursive|where|on|by|having|qualify|and|or|not|case|when|then|else"
    r"|between|i?like|[-+*/%<>=|,(]"
)
"""After anything else, a bracket is a subscript, or belongs to ARRAY or to a type."""


@dataclass(frozen=True)
class _QuotedName:
    written: re.Match[str]
    name: str
    may_be_a_list: bool = False
    """DuckDB reads [name] as a list of one."""


def requote(sql: str, schema: Schema) -> tuple[str, list[str]]:
    """The query with the engine's own quotes, and a note for each kind that was replaced."""
    dialect = DIALECTS[schema.dialect]
    if not dialect.needs_double_quotes:
        return sql, []
    known = {name for t in schema.tables for name in (*t.path, *(c.name for c in t.columns))}
    found = list(_quoted_names(sql, {name.casefold() for name in known}))
    # One bracket that can only be a name shows that the model quotes its names this way.
    quotes_with_brackets = any(q.written[0][0] == "[" and not q.may_be_a_list for q in found)
    if dialect.has_bracket_lists and not quotes_with_brackets:
        found = [q for q in found if not q.may_be_a_list]
    paths = {table.name: table.path for table in schema.tables}
    bare = {token[0].lower() for token in _TOKEN.finditer(sql)}
    for quoted in reversed(found):
        name = quoted.name
        if dialect.folds_case and name not in known and name.lower() in bare:
            name = name.lower()  # an alias that is also written bare, which the engine folds
        text = ".".join(dialect.quote(part, always=True) for part in paths.get(name, [name]))
        sql = sql[: quoted.written.start()] + text + sql[quoted.written.end() :]
    marks = dict.fromkeys("backticks" if q.written[0][0] == "`" else "brackets" for q in found)
    return sql, [f"read {mark} as double quotes" for mark in marks]


def _quoted_names(sql: str, known: Collection[str]) -> Iterator[_QuotedName]:
    position, before, open_brackets = 0, "", 0
    while token := _TOKEN.search(sql, position):
        position = token.end()
        if token["comment"]:
            continue
        text = token[0].lower()
        bracketed = None if open_brackets else _BRACKETED.match(sql, token.start())
        if token["backticked"]:
            yield _QuotedName(token, token["backticked"].replace("``", "`"))
        elif bracketed and (name := _name_in(bracketed, before, known)):
            yield name
            position, text = bracketed.end(), "]"
        else:
            open_brackets += (text == "[") - (text == "]")
        before = text


def _name_in(bracketed: re.Match[str], before: str, known: Collection[str]) -> _QuotedName | None:
    name = bracketed[1]
    if before in _BEFORE_A_NAME:
        return _QuotedName(bracketed, name)
    reads_as_a_name = _WORDS.fullmatch(name) and not _EXPRESSION.search(name)
    if _BEFORE_A_VALUE.fullmatch(before) and (reads_as_a_name or name.casefold() in known):
        return _QuotedName(bracketed, name, may_be_a_list=bool(re.fullmatch(r" *\w+ *", name)))
    return None
