"""Cutting names and questions into words that can be compared."""

import re
import unicodedata
from functools import lru_cache

import snowballstemmer

NEGATION = r"not|no|never|without|except|excluding|other than|\w+n['’]t|cannot|neither|outside"

_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Japanese and Chinese, read a character at a time
_WORD = re.compile(rf"[{_UNSPACED}]|\d+|[^\W\d_{_UNSPACED}]+")
_LONGEST = 40


def words(text: str) -> list[str]:
    """`"fastestLap_2 Été"` as `fastest`, `lap`, `2`, `ete`."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return [word[:_LONGEST] for word in _WORD.findall(_CAMEL_HUMP.sub(" ", text).casefold())]


@lru_cache(maxsize=2**16)
def stem(word: str) -> str:
    # A stemmer holds the word that it works on, so threads cannot share one.
    return "id" if word == "ids" else str(snowballstemmer.stemmer("english").stemWord(word))
