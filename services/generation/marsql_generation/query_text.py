"""A query without the Markdown and the words that a model puts around it."""

import re
from itertools import pairwise

from marsql_core.prompting.prompts import escape
from marsql_core.sql.text import TOKEN, normalise

# A fence starts a line or ends one, so three backticks inside a string are left alone.
_FENCE = re.compile(
    r"(?:^[ \t*]*```(?:\w*sql\w*|duckdb|postgres)?|```\w*[ \t]*\n)(.*?)(?:```|\Z)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
_EMPHASIS = re.compile(r"(\*\*|`)(.*)\1;?", re.DOTALL)
_STATEMENT = re.compile(
    r"\(|(?:select|values|table|delete|update|insert|drop|alter|create)\b"
    r"|with (?:recursive )?(?:\w+|\W.*?\W) (?:\(|as )"
)
_AFTER_A_LABEL = re.compile(
    r"(?:(?:^[ \t]*|:\**\s+|sql\s+)(?i:select|with)|\b(?:SELECT|WITH))\s", re.M
)
_SQL_WORDS = (
    "select|from|where|and|or|on|join|left|right|inner|cross|full|order|group|having|limit|union"
    "|except|intersect|case|when|then|else|end|as|offset|window|natural|fetch|qualify|not|is|in"
)
_SENTENCE = re.compile(
    rf"\**(?:Explanation|Note)\**:|(?!(?i:{_SQL_WORDS})\b)"
    rf"[A-Z][a-z']*,?(?: (?!(?:as|is null|in \()\W)[a-z][a-z']*,?){{2}}"
)
_CLAUSE = re.compile(rf"^\s*(?:{_SQL_WORDS.upper()})\b", re.MULTILINE)
_MENTION = re.compile(r"and|[.…]+")
"""What stands between two tags that a sentence only names."""


def as_comment(question: str) -> str:
    return f"-- {fenceless(' '.join(question.split()))}\n"


def fenceless(text: str) -> str:
    return escape(re.sub("`+", "`", text))


def is_statement(text: str) -> bool:
    return bool(_STATEMENT.match(normalise(text)))


def bare_sql(block: str) -> str:
    """Empty if the block holds only words. What is neither is left for the database to judge."""
    if fenced := _FENCE.search(block):
        block = fenced[1]
    if emphasised := _EMPHASIS.fullmatch(block := block.strip()):
        block = emphasised[2].strip()
    if not is_statement(block):
        if not (start := _start_of_query(block)):
            is_sentence = _SENTENCE.match(block) or (block[:1].isupper() and block[-1:] in ".?!")
            return "" if is_sentence or _MENTION.fullmatch(block) else block
        block = block[start:]
    return block[: _end_of_query(block)].strip()


def _start_of_query(block: str) -> int | None:
    """The words before it must not be SQL themselves, as in EXPLAIN or a misspelt SELECT."""
    if re.match(r"(?!SQL\b)[A-Z]{2,}\s|(?i:explain|from|with \S+ as)\b|--|/\*", block):
        return None
    starts = (
        found.end() - len(found[0].split()[-1]) - 1 for found in _AFTER_A_LABEL.finditer(block)
    )
    return next((start for start in starts if is_statement(block[start:])), None)


def _end_of_query(block: str) -> int:
    """A second statement stays, so that the guard sees it."""
    tokens = [token for token in TOKEN.finditer(block) if not token["comment"]]
    for before, token in pairwise(tokens):
        start = token.start()
        if before[0] == ";":
            is_sql = (
                token[0] == ";" or re.match("[A-Z]{2}", token[0]) or is_statement(block[start:])
            )
            return len(block) if is_sql else start
        if block[start - 1] == "\n" and _SENTENCE.match(block, start) and _may_end(before[0]):
            return len(block) if _CLAUSE.search(block, start) else start
    return len(block)


def _may_end(word: str) -> bool:
    return word not in ",(=<>+-/" and not re.fullmatch(rf"(?!end)(?:{_SQL_WORDS}|by)", word.lower())
