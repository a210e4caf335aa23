"""The engines' own keywords and clauses, which no user's definition can be."""

from marsql_core.sql.dialect import word_set
from marsql_sandbox.worker.guard.layout import NAME

KEYWORDS = word_set("""
    all and any array as asymmetric between both by case cube distinct div else escape except
    exists filter for from group grouping having in intersect interval is join lateral leading
    like limit materialized not offset on or over regexp rlike rollup row select sets some symmetric
    then to trailing union using values when where xor zone
    binary bit char character dec decimal double float int integer nchar numeric precision real
    time timestamp varchar varying
""")
"""Words that can stand before a parenthesis without calling anything."""


BEFORE_STRINGS = word_set("default glob ilike path placing similar uescape")
"""More words that can stand before a string without being its type."""

_NAMES = rf"{NAME}(?:, {NAME})*"
SEARCH_OR_CYCLE = (
    rf"(?:search (?:depth|breadth) first by {_NAMES}set {NAME}"
    rf"|cycle {_NAMES}(?:restrict |set {NAME}(?:to \S+ default \S+ )?using {NAME}))"
)
"""What can follow a recursive CTE."""

_MOMENT = (
    r"(?:timestamp |transaction )?(?:['0] |now \( (?:0 )?\) |current_timestamp )"
    r"(?:[-+] interval ['0] \w+ )?"
)
SYSTEM_TIME = (
    rf"for system_time (?:all |as of {_MOMENT}|(?:between|from) {_MOMENT}(?:and|to) {_MOMENT})"
)
"""MariaDB's clause for a table's history, as far as it names no column."""
