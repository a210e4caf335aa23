"""Spider's four levels of difficulty, which follow from the parse tree that its files carry."""

from typing import Any

_LIKE = 9
"""The operator's number in a parse tree."""


def hardness(tree: Any) -> str | None:
    """None if this is not one of Spider's parse trees."""
    try:
        clauses, nested, extras = _clauses(tree), _nested(tree), _extras(tree)
    except (KeyError, IndexError, TypeError):
        return None
    simple = clauses <= 1 and not extras
    if nested:
        return "hard" if simple and nested == 1 else "extra"
    if simple:
        return "easy"
    if (clauses <= 1 and extras <= 2) or (clauses == 2 and extras <= 1):
        return "medium"
    if (clauses <= 2 and extras > 2) or (clauses == 3 and extras <= 2):
        return "hard"
    return "extra"


def _conditions(tree: Any) -> list[Any]:
    """Each is `[negated, operator, left, right, second right]`, with "and" or "or" between."""
    return [*tree["from"]["conds"], *tree["where"], *tree["having"]]


def _clauses(tree: Any) -> int:
    used = sum(bool(tree[clause]) for clause in ("where", "groupBy", "orderBy", "limit"))
    joins = max(len(tree["from"]["table_units"]) - 1, 0)
    return used + joins + sum(part == "or" or part[1] == _LIKE for part in _conditions(tree))


def _nested(tree: Any) -> int:
    operands = [operand for part in _conditions(tree) for operand in part[3:]]
    branches = [tree["intersect"], tree["except"], tree["union"]]
    return sum(isinstance(query, dict) for query in operands + branches)


def _extras(tree: Any) -> int:
    selected, where, groups = tree["select"][1], tree["where"], tree["groupBy"]
    sorted_by = [unit for key in (tree["orderBy"] or [None, []])[1] for unit in key[1:] if unit]
    # A unit starts with its aggregate. Spider reads conditions the same way, so a NOT counts as
    # one, and so does an AND in HAVING; the published levels depend on that.
    units = [*selected, *where[::2], *groups, *sorted_by, *tree["having"]]
    aggregates = sum(bool(unit[0]) for unit in units)
    return sum(count > 1 for count in (aggregates, len(selected), len(where), len(groups)))
