"""Writing a SQLite query on one line, without tabs, so that it keeps its meaning."""

import re

_TOKEN = re.compile(
    r"""
      (?P<gap> (?: [ \t\r\n\f] | --[^\n]* | /\*.*?(?:\*/|\Z) )+ )
    | (?P<quoted> '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*" )
    | `[^`]*` | \[[^\]]*\] | \w+ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_BREAK = re.compile(r"[\t\r\n]")


def one_line(sql: str) -> str:
    parts, previous = [], ""
    for token in _TOKEN.finditer(sql):
        text = token[0]
        if token["gap"]:
            parts.append(" " if text.strip(" ") else text)
            continue
        # SQLite reads double quotes as a string too, unless they name a column.
        is_string = token["quoted"] and previous not in ("as", ".")
        if is_string and _BREAK.search(text):
            parts.append(_concatenation(text))
        else:
            parts.append(_BREAK.sub(" ", text))  # a name has no escapes
        previous = text.lower()
    return "".join(parts).strip()


def _concatenation(literal: str) -> str:
    quote = literal[0]
    value = literal[1:-1].replace(quote * 2, quote).replace("'", "''")
    spelled = _BREAK.sub(lambda found: f"' || char({ord(found[0])}) || '", value)
    return f"('{spelled}')"
