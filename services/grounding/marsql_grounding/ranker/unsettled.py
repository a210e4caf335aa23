"""The values that a question names exactly, where the ranker cannot tell which column it means.

Names alone do not say whether Georgia is a country or a clerk, and views that repeat a value
divide its probability further. A model can tell, if it is shown where the value is.
"""

from collections import defaultdict

from marsql_core.contracts.values import StoredValue
from marsql_grounding.ranker.arrays import Floats
from marsql_grounding.ranker.question import ParsedQuestion

WHOLE_MATCH = 0.95
SETTLED = 0.8
"""A table's column that is this likely is taken to be the one that is meant."""
MOST_TABLES = 3


def unsettled_values(parsed: ParsedQuestion, likely: Floats) -> list[StoredValue]:
    """For each such value, its likeliest column in each of a few tables."""
    index = parsed.index

    def chance(value: StoredValue) -> float:
        return float(likely[index.column_numbers[value.table, value.column]])

    places: dict[str, dict[str, StoredValue]] = defaultdict(dict)
    for value in sorted(filter(chance, parsed.values), key=chance, reverse=True):
        table = index.schema.tables[index.table_numbers[value.table]]
        if table.kind == "table" and _is_named_exactly(parsed, value):
            places[value.mention].setdefault(value.table, value)
    ranked = [list(by_table.values())[:MOST_TABLES] for by_table in places.values()]
    return [value for own in ranked if chance(own[0]) < SETTLED for value in own]


def _is_named_exactly(parsed: ParsedQuestion, value: StoredValue) -> bool:
    """In the question itself, and by a word that is no number and is in no name of the schema."""
    stems = parsed.index.lexicon.stems(value.mention)
    return (
        value.score >= WHOLE_MATCH
        and value.mention in parsed.question
        and any(stem.isalpha() and stem not in parsed.index.stems for stem in stems)
    )
