"""SQL as text: its tokens, and when two texts are the same query."""

import re
from collections import Counter
from collections.abc import Iterator

TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | (?P<quoted> '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*" | `[^`]*` | \[[^\]]*\] | \$\$.*?\$\$ )
    | \w+ | \S
    """,
    re.VERBOSE | re.DOTALL,
)
_CTE = re.compile(r"\b(\w+) (?:\( [\w ,]+\) )?as (?:(?:not )?materialized )?\(")
_BEFORE_A_SOURCE = ("from", "join", "table", ",", "(")
_CLAUSES = ("from", "table", "select", "values", "with", "where", "group", "order", "limit")
_NOT_TABLES = ("0", "dual", "lateral", "current_date", "current_timestamp")


def normalise(sql: str) -> str:
    """The text apart from spacing, comments, a final `;` and letter case outside quotes."""
    tokens = (
        token[0] if token["quoted"] else token[0].lower()
        for token in TOKEN.finditer(sql)
        if not token["comment"]
    )
    return " ".join(tokens).rstrip("; ")


def literals(sql: str) -> list[str]:
    """Its strings and runs of digits. SQLite takes "text" for a string too."""
    tokens = (token[0] for token in TOKEN.finditer(sql))
    return [text.strip("'\"%") for text in tokens if text[0] in "'\"" or text.isdigit()]


def reads_a_table(sql: str) -> bool:
    """Whether a query reads from anything but constants, functions and its own CTEs.

    Not by the syntax tree, since this must hold for any query that runs, and be quick.
    """
    words = [_word(token) for token in TOKEN.finditer(sql.casefold()) if not token["comment"]]
    own = _CTE.findall(" ".join(words))
    sources = Counter(name for name in _sources(words) if name not in _NOT_TABLES)
    # A CTE's name that is read twice may once mean the table that the CTE is named after.
    shadows = "recursive" not in words
    return any(name not in own or (shadows and times > 1) for name, times in sources.items())


def _word(token: re.Match[str]) -> str:
    """A string as `0`, and a quoted name as one word that is no keyword."""
    if not token["quoted"]:
        return token[0]
    name = re.sub(r"\W", "_", token[0][1:-1])
    return "0" if token[0][0] in "'$" else name + "_" * (name in _CLAUSES)


def _sources(words: list[str]) -> Iterator[str]:
    in_from = [False]  # for each open parenthesis
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        expected = in_from[-1] and before in _BEFORE_A_SOURCE
        if word == "(":
            in_from.append(expected)
        elif word == ")":
            in_from = in_from[:-1] or [False]
        elif word in _CLAUSES:
            in_from[-1] = word in ("from", "table") and before != "distinct"
        elif expected and after != "(":
            yield word
