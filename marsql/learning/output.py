"""The files that a person reviews, and never overwriting what that person wrote."""

import re
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from marsql.learning.findings import Findings, Place
from marsql.learning.key_names import names_a_key
from marsql.learning.profiles import ColumnProfile, TableProfile, summary
from marsql.learning.questions.synthesis import SyntheticQuestion
from marsql_core.contracts.schema import Schema, Table
from marsql_evaluation.files import replace_file
from marsql_sandbox.knowledge import INSTRUCTION_CHARACTERS

LOCK = "learn.lock"
_HEADING = (
    "Written by `marsql learn`, for you to review. Once you edit it, it is not written again.",
    "A `draft` is a model's guess: correct it and rename it `description`, or delete it.",
    "The `synthetic_examples` at the end were made by rule and have run. They need no review.",
)


def knowledge_file(
    schema: Schema,
    profiles: Mapping[str, TableProfile],
    found: Findings,
    made: Sequence[SyntheticQuestion],
) -> str:
    document = tomlkit.document()
    for line in _HEADING:
        document.add(tomlkit.comment(line))
    rules = tomlkit.array().multiline(True)
    for table, conditions in found.usual_filters.items():
        rule = f"Unless asked otherwise, read {table} only where {' AND '.join(conditions)}."
        if sum(map(len, [*rules, rule])) <= INSTRUCTION_CHARACTERS:
            rules.append(rule)
        else:
            found.skipped["there is no room for another standing rule"].append(rule)
    joins = tomlkit.table()
    for child, (parent, basis) in sorted(found.joins.items()):
        joins.add(str(child), tomlkit.item(str(parent)).comment(basis))
    for table, keys in found.compound_joins.items():
        for key in keys:
            target = tomlkit.item(f"{key.table}.{', '.join(key.references)}")
            joins[f"{table}.{', '.join(key.columns)}"] = target.comment("by name, and by its rows")
    examples = [
        {"question": each.question, "sql": tomlkit.string(each.sql, multiline="\n" in each.sql)}
        for each in found.examples
    ]
    tables = tomlkit.table(is_super_table=True)
    for each in schema.tables:
        if about := _table(each, profiles[each.name], found):
            tables[each.name] = about
    parts = {"instructions": rules, "terms": found.terms, "joins": joins, "tables": tables}
    synthetic = [each.model_dump(include={"question", "sql"}) for each in made]
    document.update(_filled(parts | {"examples": examples, "synthetic_examples": synthetic}))
    return document.as_string()


def _table(table: Table, profile: TableProfile, found: Findings) -> dict[str, Any]:
    keys = {*table.primary_key, *(name for key in table.foreign_keys for name in key.columns)}
    columns = tomlkit.table()
    for column in table.columns:
        place = Place(table.name, column.name)
        own = profile.columns.get(column.name) or ColumnProfile()
        is_key = column.name in keys or place in found.joins or names_a_key(column.name)
        filters = [f"often filtered by {each}" for each in found.frequent_filters.get(place, ())]
        about = _described(place, found) | {
            "labels": found.labels.get(place) or ([] if column.labels else own.labels),
            "keys": own.keys,
            "format": own.format,
            "profile": "; ".join(filter(None, [summary(own, is_key), *filters])),
        }
        if about := _filled(about):
            columns[column.name] = tomlkit.inline_table()
            columns[column.name].update(about)
    return _filled(_described(Place(table.name), found) | {"columns": columns})


def _described(place: Place, found: Findings) -> dict[str, Any]:
    return {"description": found.descriptions.get(place), "draft": found.drafts.get(place)}


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}


def write_beside_edits(folder: Path, name: str, text: str) -> Path:
    """Write `name`, unless a person has made or changed it: then `NAME.new.SUFFIX`, and so on.

    The lock file has a digest of all that was written, and is kept in git with the rest.
    """
    lock, content = folder / LOCK, text.encode(errors="replace")
    ours = lock.read_bytes().split() if lock.is_file() else []
    stem, suffix = name.split(".")
    others = (f"{stem}.new{number if number > 1 else ''}.{suffix}" for number in count(1))
    path = folder / name
    while path.exists() and _digest(path.read_bytes()) not in (*ours, _digest(content)):
        path = folder / next(others)
    # The lock goes first, so that a kill between the two leaves no file that seems edited.
    replace_file(lock, b"".join(line + b"\n" for line in dict.fromkeys([*ours, _digest(content)])))
    replace_file(path, content)
    return path


def _digest(content: bytes) -> bytes:
    """Git may change line ends, which is no edit."""
    return blake2b(re.sub(b"\r\n", b"\n", content), digest_size=16).hexdigest().encode()
