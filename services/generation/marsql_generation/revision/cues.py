"""The English words that ask for each part of a query, and how much they can be trusted."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from marsql_core.sql.words import NEGATION


@dataclass(frozen=True)
class Cue:
    """The costs are log odds from 0 to 6, counted on gold queries of Spider and BIRD train.

    `benchmarks/fit_guided.py` counts them again.
    """

    words: str
    present: Callable[[exp.Query], object]
    unasked: float
    """Against a query that has the part, when the question has none of the words."""
    unmet: float
    """Against a query that lacks the part, when the question has one of them."""

    def asked(self, question: str) -> bool:
        return bool(re.search(rf"\b(?:{self.words})\b", question, re.IGNORECASE))


def _has(*kinds: type[exp.Expr]) -> Callable[[exp.Query], object]:
    return lambda tree: tree.find(*kinds)


def _selects(*kinds: type[exp.Expr]) -> Callable[[exp.Query], object]:
    return lambda tree: any(item.find(*kinds) for item in tree.selects)


def _sorts_all(tree: exp.Query) -> bool:
    return bool(tree.args.get("order")) and not tree.args.get("limit")


def _sorts(descending: bool) -> Callable[[exp.Query], object]:
    return lambda tree: any(
        bool(o.args.get("desc")) == descending for o in tree.find_all(exp.Ordered)
    )


def _nests(tree: exp.Query) -> bool:
    return len(list(tree.find_all(exp.Select))) > 1


_MERELY_EST = r"interest|test|request|guest|contest|west|forest"
_SUPERLATIVE = rf"(?<!at )(?:(?!{_MERELY_EST})\w{{2,}}est|most|least|best|worst)"
_EXTREME = rf"{_SUPERLATIVE}|max\w*|min|minim\w*"
_SORT = r"sort\w*|ordered|order (?:by|of|the\w*)|in (?:\w+ ){0,3}order|\w+cending|alphabetical\w*"
_DOWN = r"descending|decreasing|reverse\w*|(?<!at )most|highest|largest|greatest|biggest|longest"
_UP = r"ascending|increasing|(?<!at )least|fewest|lowest|smallest|shortest|cheapest|earliest"
_COMPARISON = (
    r"than|before|after|between|above|below|over|under|at least|at most|or more|since|exceed\w*"
)
_RANGES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)

ENGLISH = re.compile(
    r"\b(?:the|what|which|who|how|show|list|find|give|are|each|with|and|that|by)\b", re.IGNORECASE
)
"""In another language, the lack of a cue says nothing."""

CUES = {
    "count": Cue(
        r"how many|count|(?<!st )(?<!the most )numbers? of", _selects(exp.Count), 3.4, 1.3
    ),
    "how many": Cue(r"^how many|^count", _selects(exp.Count, exp.Sum), 1.6, 3.2),
    "average": Cue(r"average\w*|mean|avg", _has(exp.Avg), 6.0, 1.6),
    "sum": Cue(r"total(?! number)|sum\w*|combined|altogether", _has(exp.Sum), 3.1, 0.7),
    "min or max": Cue(r"max\w*|min|minim\w*", _selects(exp.Min, exp.Max), 4.9, 0.4),
    "extreme": Cue(rf"{_EXTREME}|top", _has(exp.Min, exp.Max, exp.Limit), 3.8, 2.6),
    "sort": Cue(_SORT, _sorts_all, 6.0, 1.6),
    "descending": Cue(_DOWN, _sorts(True), 3.7, 1.9),
    "ascending": Cue(rf"{_UP}|alphabetical\w*", _sorts(False), 0.0, 1.8),
    "group": Cue(
        r"each|per|(?<!at )most(?! recent)|fewest|common\w*|frequent\w*|at least|st number",
        _has(exp.Group),
        2.3,
        1.1,
    ),
    "having": Cue(
        r"at least|at most|or more|(?:more|less|fewer) than|exactly", _has(exp.Having), 4.5, 0.1
    ),
    "comparison": Cue(_COMPARISON, _has(*_RANGES), 3.7, 2.0),
    "negation": Cue(NEGATION, _has(exp.Not, exp.NEQ, exp.Except), 4.6, 0.9),
    "or": Cue(r"or(?! more| less)|either", _has(exp.Or, exp.Union), 5.0, 0.8),
    "pattern": Cue(
        r"contain\w*|substring|letter|word|starts? with|ends? with",
        _has(exp.Like, exp.ILike),
        3.7,
        0.7,
    ),
    "null": Cue(r"null|missing|unknown", _has(exp.Null), 4.3, 0.0),
    "subquery": Cue(
        rf"{NEGATION}|both|than (?:the|any|all|that)|(?:above|below|than) average",
        _nests,
        2.9,
        0.7,
    ),
    "window": Cue(r"rank\w*|cumulative|running", _has(exp.Window), 6.0, 0.0),
}
