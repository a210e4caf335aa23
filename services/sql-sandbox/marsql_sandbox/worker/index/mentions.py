"""The stretches of a text that may name a value, and how much each looks as if it does."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from marsql_core.sql.words import VALUE_WORD, fold, is_unspaced
from marsql_sandbox.worker.index.english import is_ordinary

MOST_CHARACTERS = 4096
"""The rest of a text is not searched."""

_QUOTED = re.compile(
    r"""(?<![A-Za-z0-9])(['"`])(?P<straight>\S(?:.{0,200}?\S)??)\1(?![A-Za-z0-9])"""
    r"|[“‘«„「『《](?P<curly>.{1,200}?)[”’»“」』》](?![A-Za-z])"
)
_SENTENCE_BREAK = re.compile(r"[.?!]\W*\s|\n")
_CLAUSE_BREAK = re.compile(r"""[;?=\n，。、？]|['"]\s|\s['"]""")


class Word(NamedTuple):
    folded: str
    start: int
    end: int
    capital: bool
    """It has a capital letter, and not just for opening a sentence."""
    ordinary: bool
    opens_clause: bool


class Mention(NamedTuple):
    text: str
    start: int
    end: int
    words: tuple[Word, ...]
    quoted: bool

    @property
    def folded(self) -> list[str]:
        return [word.folded for word in self.words]

    @property
    def ordinary(self) -> bool:
        return not self.quoted and all(word.ordinary for word in self.words)

    @property
    def marked(self) -> bool:
        """The writer has set it off as a name."""
        return self.quoted or all(word.capital for word in self.words if not word.ordinary)

    @property
    def unspaced(self) -> bool:
        return any(map(is_unspaced, self.folded))


class Text:
    def __init__(self, text: str, is_literal: bool = False) -> None:
        """A literal is one mention, as if it were in quotes."""
        self._text = text = text[:MOST_CHARACTERS]
        self.is_literal = is_literal
        self.words = list(_words(text))
        quotes = (quote.span(quote.lastgroup or 0) for quote in _QUOTED.finditer(text))
        spans = [(0, len(text))] if is_literal else quotes
        self.quotes = [
            Mention(text[start:end], start, end, self._between(start, end), quoted=True)
            for start, end in spans
        ]
        self._quoting = {quote.words: quote for quote in self.quotes}

    def starting_at(self, first: int, most_words: int) -> Iterator[Mention]:
        """The shortest first."""
        for last in range(first, min(first + most_words, len(self.words))):
            words = tuple(self.words[first : last + 1])
            start, end = words[0].start, words[-1].end
            yield self._quoting.get(words) or Mention(
                self._text[start:end], start, end, words, False
            )

    def spells(self, value: str, mention: Mention) -> bool:
        """The value is there with its punctuation, so that `C`, `C#` and `C++` are told apart."""
        if mention.quoted:
            return fold(value).split() == fold(mention.text).split()
        around = " ".join(fold(self._text[max(0, mention.start - 2) : mention.end + 2]).split())
        _, found, after = around.partition(" ".join(fold(value).split()))
        return bool(found) and not after.startswith(("+", "#"))

    def _between(self, start: int, end: int) -> tuple[Word, ...]:
        return tuple(word for word in self.words if start <= word.start < end)


def _words(text: str) -> Iterator[Word]:
    shouts, last_end = text.isupper(), 0
    for found in VALUE_WORD.finditer(text):
        gap, written = text[last_end : found.start()], found[0]
        opens_sentence = not last_end or _SENTENCE_BREAK.search(gap)
        telling = written[1:] if opens_sentence and is_ordinary(fold(written)) else written
        capital = not shouts and telling != telling.lower() and written != "I"
        if folded := fold(written):
            opens_clause = bool(_CLAUSE_BREAK.search(gap))
            yield Word(folded, *found.span(), capital, is_ordinary(folded), opens_clause)
        last_end = found.end()
