"""The execution metrics: BIRD's and Spider's, rule for rule, and our own."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from marsql_core.sql.text import TOKEN
from marsql_evaluation.business import Row, ordering, says_the_same
from marsql_evaluation.records import Metric

Rows = Sequence[Row]


class Gold(NamedTuple):
    """One right query, and what it answers."""

    sql: str
    question: str = ""
    dialect: str = "sqlite"


@dataclass(frozen=True)
class Rules:
    rewrite: Callable[[str], str]
    """Applied to both queries before they run."""
    match: Callable[[Rows, Rows, Gold], bool]
    """Takes the predicted rows first."""
    undecodable: str
    """What `bytes.decode` does with text that is not UTF-8."""
    timeout_s: float
    every_file: bool
    """The two must agree on every `.sqlite` file in the database's folder."""
    may_decline: bool = False
    """A question with no gold query has no answer, so that declining it is right."""


def _same_set(predicted: Rows, gold: Rows, _: Gold) -> bool:
    return set(predicted) == set(gold)


def _same_to_a_person(predicted: Rows, gold: Rows, query: Gold) -> bool:
    order = ordering(query.question, query.sql, query.dialect) if gold[1:] else []
    return says_the_same(predicted, gold, order)


def _spider_rewrite(sql: str) -> str:
    sql = sql.replace("> =", ">=").replace("< =", "<=").replace("! =", "!=")
    end = next((token.start() for token in TOKEN.finditer(sql) if token[0] == ";"), None)
    sql = sql[:end]
    for start, stop in reversed(list(_plain_distincts(sql))):
        sql = sql[:start] + sql[stop:]
    return re.sub(r"(?i)YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", "2020", sql)


def _plain_distincts(sql: str) -> Iterator[tuple[int, int]]:
    """Not those of `DISTINCT ON` and `IS DISTINCT FROM`, which would not parse without."""
    tokens = [token for token in TOKEN.finditer(sql) if not token["comment"]]
    for token, following in zip_longest(tokens, (token[0].lower() for token in tokens[1:])):
        if token[0].lower() == "distinct" and following not in ("on", "from"):
            yield token.span()


def _same_bag_under_some_column_order(predicted: Rows, gold: Rows, query: Gold) -> bool:
    if not predicted or not gold:
        return not predicted and not gold
    if (len(predicted), len(predicted[0])) != (len(gold), len(gold[0])):
        return False
    ordered = "order by" in query.sql.lower()
    # The official script first compares rows with their values sorted as text. That is meant as
    # a shortcut, but it can tell 1 from 1.0, so it is part of the metric.
    loose: Callable[[Any], object] = list if ordered else set
    if loose(map(_sorted_as_text, predicted)) != loose(map(_sorted_as_text, gold)):
        return False
    collect: Callable[[Any], object] = list if ordered else Counter
    theirs, ours = list(zip(*gold, strict=True)), Counter(zip(*predicted, strict=True))

    def extends(chosen: list[Row]) -> bool:
        """Whether the predicted columns chosen so far can be completed to match."""
        if collect(zip(*chosen, strict=True)) != collect(zip(*theirs[: len(chosen)], strict=True)):
            return False
        unused = ours - Counter(chosen)
        return not unused or any(extends([*chosen, column]) for column in unused)

    return ours == Counter(theirs) or extends([])


def _sorted_as_text(row: Row) -> Row:
    return tuple(sorted(row, key=lambda value: f"{value}{type(value)}")) if row[1:] else row


RULES: dict[Metric, Rules] = {
    "bird": Rules(str, _same_set, undecodable="strict", timeout_s=30, every_file=False),
    "spider": Rules(
        _spider_rewrite,
        _same_bag_under_some_column_order,
        undecodable="ignore",
        timeout_s=60,
        every_file=True,
    ),
    "business": Rules(
        str,
        _same_to_a_person,
        undecodable="replace",
        timeout_s=60,
        every_file=False,
        may_decline=True,
    ),
}
