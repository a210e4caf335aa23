"""A type tells of the columns that have it, so under rules a query may name only some."""

import re
from collections.abc import Iterator

from sqlglot import exp

from marsql_sandbox.worker.guard.failures import restricted
from marsql_sandbox.worker.guard.query import ParsedQuery
from marsql_sandbox.worker.guard.syntax import BEFORE_STRINGS
from marsql_sandbox.worker.guard.trees import grammar


def check_types(query: ParsedQuery) -> None:
    if (builtin := query.guard.types) is None:
        return
    kinds = query.nodes(exp.DataType)
    named = [_name(query, kind) for kind in kinds if not isinstance(kind, exp.IntervalSpan)]
    named += [*_of_literals(query), *query.guard.more_types(query)]
    for name in (*named, *query.unparsed_types):
        if name not in builtin and not _is_allowed(query, name):
            raise restricted(f"The type {name}")


def _name(query: ParsedQuery, kind: exp.DataType) -> str:
    if kind.this == exp.DataType.Type.USERDEFINED:
        return kind.sql().lower()
    # The types that an array holds have nodes of their own.
    spelled = "text" if kind.this == exp.DataType.Type.ARRAY else kind.sql(grammar(query.guard))
    return re.split(r"\W", spelled.lower())[0]


def _of_literals(query: ParsedQuery) -> Iterator[str]:
    """sqlglot may take `mood 'glad'` for a column with an alias."""
    columns = {column.this.meta.get("start") for column in query.nodes(exp.Column)}
    for _, token, after in query.neighbours():
        if token.start in columns and after.kind == "string" and token.bare not in BEFORE_STRINGS:
            yield token.name


def _is_allowed(query: ParsedQuery, name: str) -> bool:
    is_visible = not query.access.types.isdisjoint((name, f"{name}[]"))
    is_extension = name in query.guard.extension_types
    return (is_visible or is_extension) and not is_guarded_table(query, name)


def is_guarded_table(query: ParsedQuery, name: str) -> bool:
    relations = query.access.relations
    return any(r.hidden for key in (name, name.lstrip("_")) for r in relations.get(key, ()))
