"""The lines of a database's knowledge file that bear on a question."""

from collections.abc import Sequence

from marsql_core.schema import Note
from marsql_orchestrator.memory.wording import topic

MOST_NOTES = 12


def relevant(notes: Sequence[Note], text: str) -> list[str]:
    """The closest matches first, and then the terms that those are defined by."""
    found = _matching(notes, text)
    within = _matching([note for note in notes if note.term], " ".join(found))
    return list(dict.fromkeys(found + within))[:MOST_NOTES]


def _matching(notes: Sequence[Note], text: str) -> list[str]:
    said = topic(text)

    def closeness(note: Note) -> int:
        phrases = map(topic, note.phrases)
        return max((len(phrase) for phrase in phrases if phrase <= said), default=0)

    ranked = sorted(filter(closeness, notes), key=lambda note: (not note.term, -closeness(note)))
    return [note.text for note in ranked[:MOST_NOTES]]
