"""Cutting names, questions and stored values into words that can be compared.

Sandbox workers import this as they start, so it must load nothing but the standard library. The
value index holds these words on disk: raise its `FORMAT` with any change to them.
"""

import re
import unicodedata
from functools import lru_cache

NEGATION = r"not|no|never|without|except|excluding|other than|\w+n['’]t|cannot|neither|outside"
LONGEST_STEMMED = 40
"""A caller cuts a word to this length before it looks for a stem, to bound the work."""

_ACCENTS = "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u065f\u0670"
_ACCENT = re.compile(f"[{_ACCENTS}]")
# What Unicode does not take apart into a plain letter and an accent.
_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)
# Parts of a word that `\w` does not match: India's vowel signs, and South-East Asia's tone marks.
_MARKS = (
    "\u0900-\u0963\u0966-\u0dff"
    "\u0e38-\u0e3a\u0e48-\u0e4b\u0eb8-\u0eba\u0ec8-\u0ecb\u1037\u1039\u103a\u17d2"
)
_VOICING = "\u3099\u309a\uff9e\uff9f"
_KANA_AND_HAN = "\u3041-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003ffff"
# With Thai, Lao, Burmese, Khmer and Hangul: words are not set apart, or not from their particles.
_UNSPACED = f"{_KANA_AND_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3"
_UNSPACED_START = re.compile(f"[{_UNSPACED}]")
_INSIDE_A_NAME = re.compile(
    r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\d)(?=\D)|(?<=\D)(?=\d)"
)


def _word_pattern(alone: str) -> re.Pattern[str]:
    """A run of letters and digits, or one of the characters that each count as a word."""
    return re.compile(rf"[{alone}][{_VOICING}]?|(?:[^\W_{alone}]|[{_ACCENTS}{_MARKS}])+")


_WORD, VALUE_WORD = _word_pattern(_KANA_AND_HAN), _word_pattern(_UNSPACED)
_ASCII_WORD = re.compile("[a-z0-9]+")


def fold(text: str) -> str:
    """Without letter case or accents: `Søren` as `soren`, and `Straße` as `strasse`."""
    return text.lower() if text.isascii() else _unaccented(text).casefold().translate(_PLAIN)


def words(text: str) -> list[str]:
    """Of a name or a question: `"fastestLap_2 Été"` as `fastest`, `lap`, `2`, `ete`."""
    return _WORD.findall(fold(_INSIDE_A_NAME.sub(" ", _unaccented(text))))


def value_words(text: str) -> list[str]:
    """Of a stored value, which must be found in any letter case and inside an unspaced sentence.

    So `McDonald` and `A380` stay whole, and each character of an unspaced script stands alone.
    """
    if text.isascii():  # the same result, sooner: an index has millions of values
        return _ASCII_WORD.findall(text.lower())
    return [folded for word in VALUE_WORD.findall(text) if (folded := fold(word))]


def is_unspaced(word: str) -> bool:
    return bool(_UNSPACED_START.match(word))


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    import snowballstemmer  # slow to load, and no worker needs it

    # A stemmer holds the word that it works on, so threads cannot share one.
    return "id" if word == "ids" else str(snowballstemmer.stemmer("english").stemWord(word))


def _unaccented(text: str) -> str:
    """Composed again afterwards, or Hangul and voiced kana would stay in pieces."""
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
