"""Finding a phrase in a text whose language changes the endings of words, or adds particles."""

import re

from marsql_core.sql.words import words

_ENGLISH = re.compile(
    r"\b(?:the|what|which|who|how|many|much|where|when|are|were|does|did|with|from|and|by|show"
    r"|list|give|find|count|average|each|our|their|last|this|that)\b",
    re.IGNORECASE,
)
# Hebrew, Arabic, Thai, Lao, Burmese, Hangul and Khmer join other words on at either end.
_JOINING = re.compile("[\u0590-\u06ff\u0e00-\u0eff\u1000-\u109f\uac00-\ud7a3\u1780-\u17ff]")
_VOWELS = "aeiouyаеиоуыьюяαεηιουω"
SHORTEST_INFLECTED = 4
LONGEST_ENDING = 2
"""Of the form in which a term is written down. The text's form may have one of any length."""


def is_english(text: str) -> bool:
    """English has a stemmer, which knows that a `costume` is no form of `cost`."""
    return bool(_ENGLISH.search(text))


def has_inflected(said: set[str], phrase: str) -> bool:
    """Whether each word of the phrase is among the words `said`, in some form."""
    return all(any(_is_form_of(word, form) for form in said) for word in words(phrase))


def _is_form_of(word: str, form: str) -> bool:
    if _JOINING.search(form):
        return word.removesuffix("ة") in form  # the feminine ending gives way to others
    if len(word) < SHORTEST_INFLECTED:
        return form == word
    shortest_root = SHORTEST_INFLECTED - (word[-1] in _VOWELS)
    return form.startswith(word[: max(shortest_root, len(word) - LONGEST_ENDING)])
