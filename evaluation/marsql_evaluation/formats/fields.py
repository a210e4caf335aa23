"""The names under which files keep the fields of an example."""

import re
from functools import cache

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.rows import Row

_NAMES = {
    "question": (
        "question, questions, question text, user question, nl, nlq, nl question, nl query, "
        "natural language, natural language question, natural language query, utterance"
    ),
    "sql": (
        "sql, query, sql query, sql statement, gold, gold sql, gold query, golden sql, "
        "golden query, expected sql, expected query, reference sql, correct sql, target sql, "
        "ground truth, ground truth sql"
    ),
    "database": "database, database name, database id, db, db id, db name",
    "evidence": "evidence, external knowledge, knowledge, hint, hints, instructions",
    "difficulty": "difficulty, difficulty level, hardness, complexity, sql complexity",
    # Spider-Syn keeps Spider's wording beside its own.
    "reworded": "spider syn question",
}
_FIELDS = {
    name.replace(" ", ""): field for field, names in _NAMES.items() for name in names.split(",")
}


@cache
def field_named(column: str) -> str | None:
    """The field that a column holds, whatever its letter case, spacing and punctuation."""
    return _FIELDS.get(re.sub(r"[\W_]", "", column).casefold())


def read_fields(row: Row) -> dict[str, str]:
    """The fields that the row fills."""
    found: dict[str, tuple[str, str]] = {}
    for column, value in row.cells:
        field = field_named(column)
        if field == "sql" and isinstance(value, list) and all(type(sql) is str for sql in value):
            value = "\n;\n".join(value)  # several right queries
        # Only text and numbers count: Spider's `sql` is a parse tree, and its `query` the text.
        if field and isinstance(value, str | int) and (text := str(value).strip()):
            first_column, first_text = found.setdefault(field, (column, text))
            if text != first_text:
                raise InputError(
                    f"{row.place} has two columns for the {field}, {first_column!r} and "
                    f"{column!r}, and they differ. Remove or rename one."
                )
    fields = {field: text for field, (_, text) in found.items()}
    if "reworded" in fields:
        fields["question"] = fields.pop("reworded")
    return fields
