"""How a statement opens. What it does is for the engine to say, once it has parsed it."""

import re
from typing import NamedTuple

from marsql_sandbox.worker.guard.failures import bad_syntax, no_statement

# Only what no engine would run: not MySQL's executable comments, nor a comment that may nest.
_BLANK = r"(?: \s | (?:--|\#) [^\r\n]* (?:\r?\n|\Z) | /\* (?!M?!) (?:(?!/\*|\*/).)*+ \*/ )"
_OPTION = r"""(?: ANALY[SZ]E | VERBOSE | EXTENDED | PARTITIONS | FORMAT | COSTS | BUFFERS | TIMING
    | SUMMARY | SETTINGS | WAL | MEMORY )\b"""
_OPENING = re.compile(
    rf"""(?:{_BLANK}|;)*+
    (?P<explain> EXPLAIN\b (?: {_BLANK} | {_OPTION}(?:\s*=\s*\w+)? | \(\s*{_OPTION}[\w\s,]*\) )*+ )?
    (?P<query> (?:{_BLANK}|\()*+ (?P<verb>\w*) .* )""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE | re.ASCII,
)
_SYNONYMS = {"PIVOT_WIDER": "PIVOT"}


class Statement(NamedTuple):
    explain: str
    """`EXPLAIN` with its options, or nothing."""
    query: str
    verb: str
    """The query's first word in capitals; empty if that cannot be told for sure."""

    @property
    def text(self) -> str:
        return self.explain + self.query


def open_statement(sql: str, explain: bool) -> Statement:
    if "\0" in sql:
        raise bad_syntax("The query holds a NUL character.")
    opening = _OPENING.match(sql)
    if opening is None or not opening["query"]:
        raise no_statement()
    # A caller that asks for the plan wants nothing run, whatever options the text has.
    prefix = "EXPLAIN " if explain else opening["explain"] or ""
    verb = opening["verb"].upper()
    return Statement(prefix, opening["query"], _SYNONYMS.get(verb, verb))
