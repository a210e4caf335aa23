"""The official execution metrics of BIRD and Spider, rule for rule."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from marsql_core.sql.text import TOKEN
from marsql_evaluation.records import Metric

Row = tuple[Any, ...]
Rows = Sequence[Row]


@dataclass(frozen=True)
class Rules:
    rewrite: Callable[[str], str]
    """Applied to both queries before they run."""
    match: Callable[[Rows, Rows, str], bool]
    """Takes the predicted rows, the gold rows and the gold text."""
    undecodable: str
    """What `bytes.decode` does with text that is not UTF-8."""
    timeout_s: float
    every_file: bool
    """The two must agree on every `.sqlite` file in the database's folder."""


def _same_set(predicted: Rows, gold: Rows, _: str) -> bool:
    return set(predicted) == set(gold)


def _spider_rewrite(sql: str) -> str:
    sql = sql.replace("> =", ">=").replace("< =", "<=").replace("! =", "!=")
    end = next((token.start() for token in TOKEN.finditer(sql) if token[0] == ";"), None)
    sql = TOKEN.sub(lambda token: "" if token[0].lower() == "distinct" else token[0], sql[:end])
    return re.sub(r"(?i)YEAR\s*\(\s*CURDATE\s*\(\s*\)\s*\)\s*", "2020", sql)


def _same_bag_under_some_column_order(predicted: Rows, gold: Rows, gold_sql: str) -> bool:
    if not predicted or not gold:
        return not predicted and not gold
    if (len(predicted), len(predicted[0])) != (len(gold), len(gold[0])):
        return False
    ordered = "order by" in gold_sql.lower()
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
}
