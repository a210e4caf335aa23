"""The queries that a gold text stands for, and the tables and columns that they name."""

from collections.abc import Iterator
from itertools import combinations, islice, pairwise

from marsql_core.contracts.errors import InputError
from marsql_core.contracts.schema import Schema
from marsql_core.sql.text import TOKEN, normalise

MOST_ALTERNATIVES = 256


def alternatives(gold: str) -> list[str]:
    """Every right query, the fullest form of the first one first.

    A `;` parts queries. `{a, b}` stands for any of those columns, and a later `{}` for the same.
    """
    ends = [token.start() for token in TOKEN.finditer(gold) if token[0] == ";"]
    parts = [gold[start + 1 : end] for start, end in pairwise([-1, *ends, len(gold)])]
    parts = [part.strip() for part in parts if normalise(part)]
    if len(parts) <= 1:
        parts = [gold] if gold else []
    every = (query for part in parts for query in _expanded(part))
    found = list(islice(every, MOST_ALTERNATIVES + 1))
    if len(found) > MOST_ALTERNATIVES:
        raise InputError(f"{gold[:60]!r}... stands for over {MOST_ALTERNATIVES} queries.")
    return found


def _expanded(text: str, chosen: str | None = None) -> Iterator[str]:
    for start, end, items in _braces(text):
        if len(items) > 1:
            choices = [
                ", ".join(some)
                for count in range(len(items), 0, -1)
                for some in islice(combinations(items, count), MOST_ALTERNATIVES + 1)
            ]
        elif items == [""] and chosen:
            choices = [chosen]
        else:
            continue
        for choice in choices:
            yield from (text[:start] + choice + rest for rest in _expanded(text[end:], choice))
        return
    yield text


def _braces(text: str) -> Iterator[tuple[int, int, list[str]]]:
    """The span and the items of each `{a, b}`. DuckDB's `{'key': value}` is none."""
    cuts: list[int] = []
    depth = 0
    for token in TOKEN.finditer(text):
        mark, at = token[0], token.start()
        depth += (mark == "(") - (mark == ")")
        if mark == "{":
            cuts, depth = [at], 0
        elif mark == ":" and "::" not in text[at - 1 : at + 2]:
            cuts = []
        elif cuts and depth == 0 and mark in ",}":
            cuts.append(at)
            if mark == "}":
                yield cuts[0], at + 1, [text[a + 1 : b].strip() for a, b in pairwise(cuts)]
                cuts = []


def gold_columns(sql: str, schema: Schema) -> dict[str, list[str]] | None:
    """Of the first right query, in the schema's own spelling; None if it cannot be parsed.

    Join keys count. `*` names no column. Neither does a name that no table has: Spider quotes
    strings that way.
    """
    # sqlglot is slow to import, and plain scoring does without it.
    from marsql_core.sql.tree import Names, parse

    if not sql or (tree := parse(alternatives(sql)[0], schema.dialect)) is None:
        return None
    names = schema.column_names()
    named = Names(names).named(tree)
    return {
        table: [column for column in columns if column in named[table]]
        for table, columns in names.items()
        if table in named
    }
