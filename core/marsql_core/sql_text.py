"""SQL as text: its tokens, and when two texts are the same query."""

import re

TOKEN = re.compile(
    r"""
      (?P<comment> --[^\n]* | /\*.*?\*/ )
    | (?P<quoted> '[^']*(?:''[^']*)*' | "[^"]*(?:""[^"]*)*" | `[^`]*` | \[[^\]]*\] | \$\$.*?\$\$ )
    | \w+ | \S
    """,
    re.VERBOSE | re.DOTALL,
)


def normalise(sql: str) -> str:
    """The text apart from spacing, comments, a final `;` and letter case outside quotes."""
    tokens = (
        token[0] if token["quoted"] else token[0].lower()
        for token in TOKEN.finditer(sql)
        if not token["comment"]
    )
    return " ".join(tokens).rstrip("; ")
