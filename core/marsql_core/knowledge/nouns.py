"""Tables and columns as a person would name them."""

import re

from marsql_core.sql.words import stem, words

_SPELT_OUT = {
    "amt": "amount", "avg": "average", "cnt": "count", "cust": "customer", "dept": "department",
    "desc": "description", "dest": "destination", "dob": "date of birth", "dt": "date",
    "emp": "employee", "fname": "first name", "lname": "last name", "nbr": "number",
    "num": "number", "pct": "percentage", "qty": "quantity", "txn": "transaction",
}  # fmt: skip
_PREFIXES = ("dim", "fact", "fct", "tbl", "stg", "raw", "ref")


def spoken(name: str) -> str:
    """`num_pages` as `number of pages`."""
    said = [_SPELT_OUT.get(word, word) for word in words(name)] or [name]
    if said[1:] and said[0] in ("number", "percentage") and said[1] != "of":
        said.insert(1, "of")
    return " ".join(said)


def singular(table: str) -> str:
    first, _, rest = (noun := spoken(table.rpartition(".")[2])).partition(" ")
    noun = rest if rest and first in _PREFIXES else noun
    return re.sub(
        r"(?<=ss|ch|sh)es$|(?<=x)es$|(?<=tus)es$|(?<![sui])s$", "", re.sub("ies$", "y", noun)
    )


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return noun + (
        "es" if re.search("(?:ss|us|ch|sh|x)$", noun) else "" if noun[-1] == "s" else "s"
    )


def within(table: str, column: str) -> str:
    """A column where its table has been named: `name` for `author_name` in `author`."""
    own = {stem(word) for word in singular(table).split()}
    first, _, rest = (noun := spoken(column)).partition(" ")
    return rest if rest and stem(first) in own else noun
