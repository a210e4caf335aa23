"""Which known name a wrong one was meant to be."""

import re
from collections.abc import Iterable
from typing import TypeVar

from rapidfuzz.distance import Indel

from marsql_core.sql.words import words

T = TypeVar("T")

TYPO = 0.85
"""How alike two names must be for one to be a slip for the other."""


def _singular_words(name: str) -> list[str]:
    """`OrderItems` and `order_item` give the same."""
    return [re.sub(r"(?:ies|y|e|es|(?<!s)s)$", "", word) or word for word in words(name)]


def same(wrong: str, known: str) -> bool:
    """Apart from letter case, separators and plurals."""
    return "".join(_singular_words(wrong)) == "".join(_singular_words(known))


def close(wrong: str, known: str, table: str = "") -> bool:
    """A typo, `name` for `author_name`, or in the table `authors`, `author_name` for `name`."""
    ours, theirs = _singular_words(wrong), _singular_words(known)
    if re.findall(r"\d+", wrong) != re.findall(r"\d+", known):
        return False  # sales_2023 is no slip for sales_2024
    shortened = bool(ours) and set(ours) < set(theirs)
    prefixed = ours[1:] == theirs and ours[0] in _singular_words(table) if ours else False
    alike = Indel.normalized_similarity("".join(ours), "".join(theirs)) >= TYPO
    return shortened or prefixed or alike


def only(choices: Iterable[T]) -> T | None:
    """The choice, if there is just one."""
    found = list(choices)
    return found[0] if len(found) == 1 else None
