"""How likely it is that a mention means a value, from 0 to 1."""

from collections.abc import Collection, Mapping

from marsql_core.sql.words import value_words
from marsql_sandbox.worker.index.english import is_ordinary
from marsql_sandbox.worker.index.mentions import Mention
from marsql_sandbox.worker.index.spelling import INFLECTED

REPUNCTUATED = 0.95
REORDERED = 0.9
LEAST_PART, MOST_PART = 0.6, 0.85
DOUBTFUL = 0.5
"""For what may well be in the text for another reason."""
UNMARKED = 0.75
"""For a lone word that is not written as a name, if the match is a guess or it is a column's."""
CODE_CHARACTERS = 2

Variants = Mapping[str, Mapping[str, float]]
"""For each word of a text, the stored words that it may stand for, with their likeness."""


def whole(mention: Mention, value: str, spelled: bool, names: Collection[str]) -> float:
    """The value has the mention's letters and digits; if it is `spelled`, its punctuation too."""
    score = 1.0 if spelled else REPUNCTUATED
    if mention.quoted:
        return score
    letters, respaced = "".join(mention.folded), value_words(value) != mention.folded
    if respaced and (letters.isdigit() or (mention.words[0].ordinary and not mention.marked)):
        return 0.0  # 1.5 is not 15, nor is "a man" Aman
    if mention.ordinary:
        if any(word.capital for word in mention.words) and mention.text == value.strip():
            return score
        return 0.0 if len(letters) <= 3 or respaced else DOUBTFUL * score
    if len(letters) <= CODE_CHARACTERS and not (mention.marked or mention.unspaced):
        return DOUBTFUL * score
    if respaced and any(word.ordinary and not word.capital for word in mention.words):
        return DOUBTFUL * score
    if mention.unspaced and len(letters) == 1:
        return DOUBTFUL * score
    return UNMARKED * score if letters in names and not mention.marked else score


def loose(mention: Mention, value: str, variants: Variants, names: Collection[str]) -> float:
    """Each word of the mention stands for one of the value's, which may have more."""
    own = value_words(value)
    if (pairs := _paired(mention, own, variants)) is None:
        return 0.0
    places, likenesses = list(pairs), list(pairs.values())
    is_part = any(not is_ordinary(word) for at, word in enumerate(own) if at not in pairs)
    in_order = places == sorted(places)
    if mention.unspaced and "".join(mention.folded) not in "".join(own):
        return 0.0
    # The worst word counts most, but the others vouch for it.
    score = (min(likenesses) + sum(likenesses) / len(likenesses)) / 2
    score *= 1.0 if in_order else REORDERED
    if len(pairs) < len(own):
        covered = sum(len(own[place]) for place in places) / sum(map(len, own))
        score *= LEAST_PART + (MOST_PART - LEAST_PART) * (covered if is_part else 1)
    return min(score, REPUNCTUATED) * _trust(mention, is_part, min(likenesses), names)


def _paired(mention: Mention, own: list[str], variants: Variants) -> dict[int, float] | None:
    """For each word of the mention in turn, its place among the value's and its likeness."""
    pairs: dict[int, float] = {}
    for word in mention.folded:
        alike = variants.get(word, {})
        likeness, place = max(
            (
                (1.0 if other == word else alike.get(other, 0.0), -place)
                for place, other in enumerate(own)
                if place not in pairs
            ),
            default=(0.0, 0),
        )
        if not likeness:
            return None
        pairs[-place] = likeness
    return pairs


def _trust(mention: Mention, is_part: bool, likeness: float, names: Collection[str]) -> float:
    """Among many values, nearly any word is a part of one, or a letter away from one."""
    if mention.quoted:
        return 1.0
    telling = [word.folded for word in mention.words if not word.ordinary]
    is_mistyped = likeness < INFLECTED
    if all(word in names for word in telling) and (is_part or is_mistyped or not mention.marked):
        return DOUBTFUL
    if all(map(str.isdigit, telling)):
        return 0.0
    if mention.unspaced:
        return 1.0 if len(telling) > 1 else 0.0
    if len(telling) > 1:
        return 1.0
    letters = len(telling[0])
    if is_part and letters <= CODE_CHARACTERS:
        return 0.0
    if mention.marked:
        return 1.0
    if is_mistyped and letters <= 5:
        return DOUBTFUL
    return UNMARKED ** (is_part + is_mistyped)
