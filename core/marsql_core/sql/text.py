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
_BEFORE_A_SOURCE = ("from", "join", "table", "lateral", ",", "(")
_CLAUSES = ("from", "table", "select", "values", "with", "where", "group", "order", "limit")
_NOT_TABLES = ("0", "dual", "lateral", "current_date", "current_timestamp")
_FUNCTIONS_WITH_FROM = ("extract", "overlay", "substring", "trim")
_GENERATOR = re.compile(
    r"generate_series|generate_subscripts|range|unnest|repeat|repeat_row|string_to_table|xmltable"
    r"|regexp_(?:matches|split_to_table)|now|random|version"
    r"|jsonb?_(?:each|tree|table|array_elements|object_keys|path_query|(?:to|populate)_record)"
    r"(?:_text|set)?"
)
"""The built-in functions that are used in FROM and read nothing but their arguments."""
_QUALIFIED_CALL = re.compile(r"\b[^\W\d]\w* \. \w+ \(")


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
    """Whether a query reads from anything but constants, built-in generators and its own CTEs.

    Any other function in FROM counts, since the database's own functions read its tables. Outside
    FROM a call counts only with its schema, as in `SELECT shop.revenue()`: by a bare name, it
    cannot be told from the hundreds of built-ins that compute on constants.

    Not by the syntax tree, since this must hold for any query that runs, and be quick.
    """
    words = [_word(token) for token in TOKEN.finditer(sql.casefold()) if not token["comment"]]
    text = " ".join(words).replace(" pg_catalog . ", " ")  # the schema of the built-ins
    if _QUALIFIED_CALL.search(text):
        return True
    words, own = text.split(" "), _CTE.findall(text)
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
    """The names that FROM clauses read, a function's as `name()`."""
    in_from = [False]  # for each open parenthesis
    opened_by = [""]
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        expected = in_from[-1] and before in _BEFORE_A_SOURCE
        if word == "(":
            in_from.append(expected)
            opened_by.append(before)
        elif word == ")":
            in_from, opened_by = in_from[:-1] or [False], opened_by[:-1] or [""]
        elif word in _CLAUSES:
            in_expression = before == "distinct" or opened_by[-1] in _FUNCTIONS_WITH_FROM
            in_from[-1] = word in ("from", "table") and not in_expression
        elif not expected or (word, after) == ("rows", "from"):
            continue
        elif after != "(":
            yield word
        elif word != "lateral" and not _GENERATOR.fullmatch(word):
            yield f"{word}()"
