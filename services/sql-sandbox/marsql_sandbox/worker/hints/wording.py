"""Choosing and listing names for a sentence."""

from collections.abc import Iterable, Sequence

from marsql_core.sql.words import words

NEAR = 0.7
MOST_LISTED = 12


def nearness(wrong: str, name: str) -> float:
    """By letters, and by words: `singer_name` is near `name`, and `FirstName` is `first_name`."""
    ours, theirs = _words(wrong), _words(name)
    letters = _shared_letters("".join(ours), "".join(theirs))
    if set(ours) < set(theirs) or set(theirs) < set(ours):
        # The last word says what a thing is, and those before it only whose.
        ends_alike = ours[-1:] == theirs[-1:]
        return max(letters, NEAR + (1 - NEAR) * (letters + ends_alike) / 2)
    return letters


def is_typo(wrong: str, name: str) -> bool:
    """Near by its letters alone: `Active` is near `is_active`, but is no slip for it."""
    ours, theirs = ("".join(words(each)) for each in (wrong, name))
    letters = _shared_letters(ours.removesuffix("s"), theirs.removesuffix("s"))
    return abs(len(ours) - len(theirs)) <= 1 and letters >= NEAR


def nearest(wrong: str, names: Iterable[str]) -> tuple[float, str] | None:
    """The first of the nearest, with its nearness, if any is near."""
    scored = ((nearness(wrong, name), name) for name in names)
    return max((pair for pair in scored if pair[0] >= NEAR), key=lambda p: p[0], default=None)


def series(names: Sequence[str], last: str = "and", most: int = MOST_LISTED) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} {last} {len(names) - most:,} more"
    return f" {last} ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _words(name: str) -> list[str]:
    return [word.removesuffix("s") or word for word in words(name)] or [name]


def _shared_letters(one: str, other: str) -> float:
    from rapidfuzz.distance import Indel  # only now, so that a worker starts without it

    return Indel.normalized_similarity(one, other)
