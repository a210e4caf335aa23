"""The lines of a database's knowledge file that bear on a question."""

import re
from collections.abc import Sequence
from functools import lru_cache

from marsql_core.contracts.ports import Task
from marsql_core.contracts.schema import Note, Schema
from marsql_core.knowledge.inflection import has_inflected, is_english
from marsql_core.knowledge.wording import topic
from marsql_core.sql.words import words

MOST_NOTES = 12

# Every question meets every phrase, so this must hold them all, even for 15,000 columns.
_phrase_topic = lru_cache(maxsize=2**17)(topic)


def informed(task: Task, schema: Schema) -> Task:
    """The task with the database's standing rules, and the notes that bear on it."""
    notes = relevant(schema.notes, f"{task.question}\n{task.background}")
    zone = schema.timezone and f"Days and times in a question are in the zone {schema.timezone}."
    return task.replace(
        evidence="\n".join(filter(None, [task.evidence, *notes])),
        instructions="\n".join(filter(None, [zone, *schema.instructions])),
    )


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
