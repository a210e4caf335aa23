"""From probabilities to the tables and columns that are kept."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from marsql_core.contracts.schema import Schema
from marsql_core.prompting.schema_text import schema_text
from marsql_grounding.ranker.arrays import Floats
from marsql_grounding.ranker.index import SchemaIndex
from marsql_grounding.ranker.ranking import Ranking

LEAST_LIKELY = 0.0175
"""A column that is this likely is kept."""
MOST_MISSED = 0.3
"""Less likely ones are kept too, until those left out add up to no more than this. That is what
fills the budget on a wide schema, where the doubt is spread thinly over many tables."""

_TOKEN = re.compile(r"[A-Z]{1,3}(?![a-z])|[A-Za-z][a-z]{0,6}|[^\w\s]{1,2}|\S")


def estimated_tokens(schema: Schema) -> int:
    """Of the schema as `CREATE TABLE` statements. No tokenizer is at hand, so this errs high."""
    return len(_TOKEN.findall(schema_text(schema, "ddl"))) + len(schema.tables)


def choose(
    index: SchemaIndex, ranking: Ranking, budget: int, generous: bool
) -> dict[str, list[str]]:
    """The likeliest table first. A `generous` choice is all that fits the budget."""
    worth = _worth(index, ranking)
    order = np.argsort(-worth, kind="stable")
    likely = worth[order]
    wanted = (likely >= LEAST_LIKELY) | (likely[::-1].cumsum()[::-1] > MOST_MISSED)
    count = len(order) if generous else max(1, int(wanted.sum()))
    steps = list(islice(_steps(index, ranking, order[:count].tolist()), budget))

    def kept(count: int) -> Schema:
        names: dict[int, set[str]] = defaultdict(set)
        for column in (column for step in steps[:count] for column in step):
            names[index.owners[column]].add(index.columns[column].name)
        by_relevance = sorted(names, key=lambda table: (-ranking.tables[table], table))
        tables = [index.joinable.tables[number] for number in by_relevance]
        chosen = {table.name: names[n] for n, table in zip(by_relevance, tables, strict=True)}
        return index.joinable.replace(tables=tables).only(chosen)

    if estimated_tokens(whole := kept(len(steps))) <= budget:
        return whole.column_names()
    fitting = bisect_right(range(1, len(steps)), budget, key=lambda n: estimated_tokens(kept(n)))
    return kept(max(1, fitting)).column_names()


def _worth(index: SchemaIndex, ranking: Ranking) -> Floats:
    """`count(*)` names a table and no column, so a table's best column stands for the table."""
    worth = ranking.columns.copy()
    starts = index.widths.cumsum() - index.widths
    for table in np.flatnonzero(ranking.tables):
        own = worth[starts[table] : starts[table] + index.widths[table]]
        own[own.argmax()] = ranking.tables[table]
    return worth


def _steps(index: SchemaIndex, ranking: Ranking, order: list[int]) -> Iterator[list[int]]:
    """Each column in turn; a table's first brings the likeliest join to a table before it."""
    link_owners = index.owners[index.links]
    entered = np.zeros(len(index.widths), bool)
    for column in order:
        table, join = index.owners[column], []
        if not entered[table]:
            links = index.links[((link_owners == table) & entered[link_owners[:, ::-1]]).any(1)]
            if len(links):
                join = links[ranking.columns[links].prod(axis=1).argmax()].tolist()
            entered[table] = True
        yield [column, *join]
