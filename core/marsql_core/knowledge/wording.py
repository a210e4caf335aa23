"""What the words of a question say: its topic, its time, and whether order matters to it."""

import json
import re
import unicodedata
from hashlib import blake2b

from marsql_core.sql.text import literals, normalise
from marsql_core.sql.words import LONGEST_STEMMED, NEGATION, stem, words

_LONGEST_REPLY = 600
"""Only so many of its last characters are searched for a question."""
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
_PERIOD = (
    r"(?:second|minute|hour|day|night|week(?:end)?|fortnight|month|quarter|season|year|decade)s?"
)
_NAMED_TIME = (
    r"(?:mon|tues|wednes|thurs|fri|satur|sun)day|spring|summer|autumn|fall|winter|morning|evening"
    r"|jan(?:uary)?|feb(?:ruary)?|march|april|may|june|july|aug(?:ust)?"
    r"|(?:sept|nov|dec)(?:ember)?|october|q[1-4]"
)
_RELATIVE = re.compile(
    r"\b(?:today|tonight|yesterday|tomorrow|now|currently|recent|recently|lately|ago|so far|to date"
    r"|[ymq]td|upcoming|overdue"
    r"|(?:this|last|next|past|previous|prior|current|coming|trailing)(?! names?\b)"
    rf"(?: \w+){{0,2}}? (?:{_PERIOD}|{_NAMED_TIME})"
    r")\b",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)((?:19|20)\d\d)('?s\b)?")
_DATE = re.compile(
    r"(?:\d\d?[-/.]\d\d?[-/.])?((?:19|20)\d\d)(?:$|[-/ ]\d|(?:0[1-9]|1[012])[0-3]\d$)"
)
_CLOCK = re.compile(
    r"'now'|\b(?:current_(?:date|timestamp)|localtimestamp)\b"
    r"|\b(?:now|today|curdate|sysdate|utc_date|utc_timestamp|age) \("
)
_EXTREME = r"(?:\w+est|most|least|best|worst|first|last|high|low|top|bottom|a|z)"
_WHICH = r"(?:an?|the|each|every|any|one|that|this|which|their|his|her|\w+est|first|last)"
"""After these, an order is something that a customer placed."""
_ASKS_FOR_ORDER = re.compile(
    rf"""\b(?: sort(?:ed|ing)? | arranged? | (?:a|de)scending | alphabetical\w* | chronological\w*
        | (?:by|in)\ (?:in|de)creasing | a-z | z-a | (?:^|(?<=[.,?]\ )|and\ )order\ (?:the|all)
        | (?<!was\ )(?<!were\ )(?<!been\ )
            order(?:ed|ing)?\ (?:by|from|according|them|it|(?:the\ )?(?:results?|rows|list))
        | in\ (?:(?!{_WHICH}\ order)\w+\ ){{0,2}}order(?!\ to|\ \d) | ^order(?:\ \w+){{1,3}}\ by
        | in\ the\ order\ (?:of|they|in\ which) | rank(?:ed|ing)?
        | {_EXTREME}\ (?:\w+\ ){{0,3}}to\ (?:the\ )?{_EXTREME} | {_EXTREME}\ (?:\w+\ )?first
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_QUESTION = re.compile(r"(?:[^\n.!?。？؟]|\.(?=\w))+[?？؟](?=[\s*)\"”]|$|[^\x00-\x7f])")
_NOT_FOR_THE_USER = re.compile(
    r"\W*(?:the (?:question|user)|(?:how|what) (?:can|may) i)\b", re.IGNORECASE
)
_GOES_ON = re.compile(
    r"\b(?:let me(?! know)|let['’]s|i(?:['’]ll| will) (?:look|check|assume))\b", re.IGNORECASE
)


def identity(question: str, evidence: str) -> str:
    """The same for questions that differ only in letter case, spacing or how accents are encoded.

    The store holds it, so a change needs a migration.
    """
    texts = (unicodedata.normalize("NFD", text) for text in (question, evidence))
    plain = [" ".join(text.casefold().split()) for text in texts]
    return blake2b(json.dumps(plain).encode(), digest_size=16).hexdigest()


def topic(text: str) -> frozenset[str]:
    """The stems that carry its meaning, with one spelling for each common operation."""
    said = words(re.sub(r"\bhow many\b", "count", text, flags=re.IGNORECASE))
    telling = (word[:LONGEST_STEMMED] for word in said if word not in _FILLER)
    return frozenset(_ALIKE.get(word) or stem(word) for word in telling)


def is_negated(question: str) -> bool:
    return bool(re.search(rf"\b(?:{NEGATION})\b", question, re.IGNORECASE))


def is_timeless(question: str, sql: str) -> bool:
    """Whether the query will still answer the question on another day.

    In any language, it is about relative time if the query reads the clock, or has a year that the
    question does not account for. A period's bounds may lie in the years on either side of it.
    """
    named = {
        int(year) + step
        for year, decade in _YEAR.findall(question)
        for step in range(-1, 11 if decade else 2)
    }
    years = {int(date[1]) for date in map(_DATE.match, literals(sql)) if date}
    return years <= named and not (_CLOCK.search(normalise(sql).lower()) or is_relative(question))


def is_relative(question: str) -> bool:
    """Whether it speaks, in English, of a time that depends on today's date."""
    return bool(_RELATIVE.search(" ".join(re.findall(r"\w+", question))))


def asks_for_order(question: str) -> bool:
    """In English."""
    return bool(_ASKS_FOR_ORDER.search(question))


def asked_back(reply: str, question: str) -> str | None:
    """The questions that a model's reply puts to the user.

    Not one that only restates the user's, offers help, or that the model goes on to answer itself.
    """
    reply, own = reply[-_LONGEST_REPLY:], set(words(question))
    found = [
        each[0].strip(" *-")
        for each in _QUESTION.finditer(reply)
        if not set(words(each[0].rpartition(":")[2])) <= own
        and not _NOT_FOR_THE_USER.match(each[0])
        and not _GOES_ON.search(reply, each.end())
    ]
    return " ".join(found) or None
