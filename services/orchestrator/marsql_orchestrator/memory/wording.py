"""What the words of a question say about whether an earlier answer can serve it."""

import json
import re
from functools import lru_cache
from hashlib import blake2b

from marsql_core.sql_text import literals
from marsql_core.words import NEGATION, stem, words

_FILLER = frozenset(
    """a all also among an and any are as at be been by can did display do does each every find for
    from get give had has have how i in is it its list many me of on or our per please return s show
    t tell that the their them there these they this those to us was we were what whats when where
    which who whom whose with you""".split()  # noqa: SIM905
)
_ALIKE = {
    word: spellings.split()[0]
    for spellings in (
        "count number",
        "average avg mean",
        "total sum",
        "most max maximum highest largest greatest biggest top",
        "least min minimum lowest smallest fewest",
        "more greater larger higher bigger above over",
        "less fewer smaller lower below under",
        "distinct different unique",
        "order ordered sort sorted",
    )
    for word in spellings.split()
}
_PERIOD = r"(?:second|minute|hour|day|night|week|weekend|fortnight|month|quarter|season|year)s?"
_NAMED_TIME = (
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|spring|summer|autumn|fall|winter|morning|evening"
    r"|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?|(?:sept|octo|nov|dec)\w*"
)
_RELATIVE = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|now|currently|recent|recently|lately|ago|so far|to date"
    r"|[ymq]td|upcoming|overdue"
    r"|(?:this|last|next|past|previous|prior|current|coming)"
    rf"(?: \w+){{0,2}}? (?:{_PERIOD}|{_NAMED_TIME})"
    r")\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(rf"{_YEAR.pattern}(?:$|[-/]\d)")


def identity(question: str, evidence: str) -> str:
    """The same for questions that differ only in letter case and spacing."""
    plain = [" ".join(text.casefold().split()) for text in (question, evidence)]
    return blake2b(json.dumps(plain).encode(), digest_size=16).hexdigest()


@lru_cache(maxsize=2**14)
def topic(text: str) -> frozenset[str]:
    """The stems that carry its meaning, with one spelling for each common operation."""
    said = words(re.sub(r"\bhow many\b", "count", text, flags=re.IGNORECASE))
    return frozenset(_ALIKE.get(word) or stem(word) for word in said if word not in _FILLER)


def is_negated(question: str) -> bool:
    return bool(re.search(rf"\b(?:{NEGATION})\b", question, re.IGNORECASE))


def is_timeless(question: str, sql: str) -> bool:
    """Whether the query will still answer the question on another day.

    In any language, a year that the query has came from the calendar if the question has none.
    """
    dated = any(map(_DATE.match, literals(sql))) and not _YEAR.search(question)
    return not (dated or _RELATIVE.search(" ".join(question.split())))
