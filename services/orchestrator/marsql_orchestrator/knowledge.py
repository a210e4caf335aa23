"""The lines of a database's knowledge file that bear on a question."""

import re
from collections.abc import Sequence
from functools import lru_cache

from marsql_core.contracts.schema import Note
from marsql_core.sql.words import words
from marsql_orchestrator.inflection import has_inflected, is_english
from marsql_orchestrator.memory.wording import topic

MOST_NOTES = 12

# Every question meets every phrase, so this must hold them all, even for 15,000 columns.
_phrase_topic = lru_cache(maxsize=2**17)(topic)


def relevant(notes: Sequence[Note], text: str) -> list[str]:
    """The closest matches first, and then the terms that those are defined by."""
    english = is_english(text)
    found = _matching(notes, text, english)
    within = _matching([note for note in notes if note.term], " ".join(found), english)
    return list(dict.fromkeys(found + within))[:MOST_NOTES]


def _matching(notes: Sequence[Note], text: str, english: bool) -> list[str]:
    said, spelt = topic(text), set(re.findall(r"\w+", text))
    forms = set(words(text))

    def is_said(phrase: str, of_term: bool) -> bool:
        if _phrase_topic(phrase) <= said:
            return True
        return of_term and not (english and phrase.isascii()) and has_inflected(forms, phrase)

    def closeness(note: Note) -> int:
        # A term such as "US" or "IT" is a filler word, and so has no topic.
        exact = note.term and not spelt.isdisjoint(note.phrases)
        phrases = (phrase for phrase in note.phrases if is_said(phrase, note.term))
        return max([int(exact), *(len(_phrase_topic(phrase)) for phrase in phrases)])

    ranked = sorted(filter(closeness, notes), key=lambda note: (not note.term, -closeness(note)))
    return [note.text for note in ranked[:MOST_NOTES]]
