"""How a kind of database spells names and values, as prompts and repairs need to know it.

The sandbox's workers import this too, so it uses only the standard library.
"""

import re

_EVERYWHERE = """
    add all alter and any array as asc between both by case cast check collate column commit
    condition constraint create cross current_date current_time current_timestamp current_user
    default delete desc distinct drop else end escape except exists false fetch for foreign from
    full grant group groups having in index inner insert intersect interval into is join key keys
    lateral leading left like limit match natural not null offset on only or order outer over
    partition primary range rank references returning right row rows select set some table then to
    transaction trigger true union unique update user using values when where window with
"""
# An engine may take these as names, but sqlglot, by which the guard and repair read SQL, does not.
_PARSER = """
    connect_by_root glob if ilike notnull partitioned_by qualify regexp revoke rlike rollback
    tablesample uncache xor
"""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Dialect:
    """Standard SQL. A database overrides what differs."""

    title = "SQL"
    """What a prompt calls it."""
    sqlglot = ""
    """The dialect in which sqlglot reads and writes it."""
    quote_mark = '"'
    plain_name = "[A-Za-z_][A-Za-z0-9_]*"
    """The names that need no quotes, unless they are reserved."""
    reserved_words = word_set(_EVERYWHERE + _PARSER)
    """Bare, most are syntax errors. A few, such as `user`, run and mean something else."""
    default_namespace = "main"
    character_function = "chr"
    backslash_escapes = False
    """A backslash has a meaning inside a string."""
    folds_case = False
    """It puts a bare name in lower case, and then minds letter case."""
    quoted_name_may_be_text = False
    """It reads "text" as a string where that names no column."""
    needs_double_quotes = False
    """It takes neither `name` nor [name], so a repair puts them in double quotes."""
    has_bracket_lists = False
    """It reads [name] as a list of one."""
    needs_typed_literals = False
    """It compares no date with a string, so a repair writes DATE before that."""
    bills_for_scans = False
    """Reading a whole table may cost money, so marsql's own reads keep to its first rows."""

    def quote(self, name: str, always: bool = False) -> str:
        """A name as a query must write it."""
        is_plain = re.fullmatch(self.plain_name, name) and name.lower() not in self.reserved_words
        mark = self.quote_mark
        return name if is_plain and not always else mark + name.replace(mark, mark * 2) + mark

    def string(self, text: str) -> str:
        escaped = text.replace("\\", r"\\") if self.backslash_escapes else text
        return "'" + escaped.replace("'", "''") + "'"

    def one_line_string(self, text: str) -> str:
        string, function = self.string(text), self.character_function
        if self.backslash_escapes:
            return string.replace("\n", r"\n").replace("\r", r"\r")
        return re.sub("[\r\n]", lambda end: f"' || {function}({ord(end[0])}) || '", string)
