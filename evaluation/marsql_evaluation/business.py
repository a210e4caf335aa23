"""The `business` metric: whether a result tells a person what the gold result does."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from marsql_core.knowledge.wording import asks_for_order
from marsql_core.sql.words import words

Row = tuple[Any, ...]

NOISE = 1e-6
"""The relative difference that single precision, or another order of adding, can make."""
COARSE_ROUNDING = Decimal("0.05")
"""How far a number of under two decimals may be from what it rounds: 3 is no answer for 3.4."""


def ordering(question: str, sql: str, dialect: str) -> list[int] | None:
    """The places of the gold columns whose order counts: none, unless the question asks for one.

    Rows that tie on those may come in any order. None if the gold query sorts by what it does not
    show, since ties cannot be told then, unless that only breaks ties and was not asked for.
    """
    if not asks_for_order(question):
        return []
    from marsql_core.sql.tree import parse  # slow to import

    if (tree := parse(sql, dialect)) is None:
        return None if "order by" in sql.lower() else []
    places: dict[str, int] = {}
    for place, output in enumerate([] if tree.is_star else tree.selects):
        for name in (str(place + 1), output.unalias().sql(), output.output_name):
            places.setdefault(name.casefold(), place)
    places.pop("", None)
    found: list[int] = []
    for key in order.expressions if (order := tree.args.get("order")) else []:
        bare = key.this.output_name.casefold()
        if (at := places.get(key.this.sql().casefold(), places.get(bare))) is None:
            is_asked_for = set(words(bare)) & set(words(question))
            return found if found and not is_asked_for else None
        found.append(at)
    return found


def says_the_same(predicted: Sequence[Row], gold: Sequence[Row], order: list[int] | None) -> bool:
    """Whether some of the predicted columns hold the gold rows, up to rounding."""
    if len(predicted) != len(gold) or not gold:
        return len(predicted) == len(gold)
    columns = Counter(zip(*predicted, strict=True))
    fitting = [
        {
            ours: pair
            for ours in columns
            if (pair := _alike(ours, theirs))
            and (pair[0] == pair[1] or not (order is None or place in order))
        }
        for place, theirs in enumerate(zip(*gold, strict=True))
    ]

    def extends(unused: Counter[Row], ours: list[Row], theirs: list[Row]) -> bool:
        """Whether the columns that are paired so far can be completed."""
        if Counter(zip(*ours, strict=True)) != Counter(zip(*theirs, strict=True)):
            return False
        return len(ours) == len(fitting) or any(
            extends(unused - Counter([column]), [*ours, mine], [*theirs, wanted])
            for column, (mine, wanted) in fitting[len(ours)].items()
            if unused[column]
        )

    return all(fitting) and extends(columns, [], [])


def _alike(ours: Row, theirs: Row) -> tuple[Row, Row] | None:
    """Both columns, with one label for numbers that round to each other; None if they differ."""
    numbers = [sorted(filter(_is_number, column)) for column in (ours, theirs)]
    if len(numbers[0]) != len(numbers[1]):
        return None
    our_labels: dict[Any, object] = {}
    their_labels: dict[Any, object] = {}
    for mine, wanted in zip(*numbers, strict=True):
        if not _round_alike(mine, wanted):
            return None
        label = our_labels.get(mine) or their_labels.get(wanted) or object()
        our_labels[mine] = their_labels[wanted] = label
    left, right = _labelled(ours, our_labels), _labelled(theirs, their_labels)
    return (left, right) if Counter(left) == Counter(right) else None


def _labelled(column: Row, labels: dict[Any, object]) -> Row:
    return tuple(labels.get(value, value) if value == value else math.nan for value in column)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and math.isfinite(value)


def _round_alike(one: float | Decimal, other: float | Decimal) -> bool:
    if one == other:
        return True
    short, long = sorted((Decimal(str(value + 0)) for value in (one, other)), key=_decimals)
    gap = abs(short - long)
    if not _decimals(long):
        return not gap  # two counts, or two ids
    if _decimals(short) < 2 and gap > COARSE_ROUNDING * abs(long):
        return False
    is_noise = gap <= Decimal(NOISE) * min(abs(long), Decimal(1000))
    return is_noise or 2 * gap <= Decimal(10) ** -_decimals(short)


def _decimals(number: Decimal) -> int:
    return max(0, -int(number.normalize().as_tuple().exponent))
