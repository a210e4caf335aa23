"""What each column's values are like."""

import math
import re
from collections.abc import Sequence
from typing import Any, Literal

from marsql.learning.dates import date_format
from marsql.learning.reader import Reader
from marsql_core.contracts.data import Data
from marsql_core.contracts.results import ColumnType
from marsql_core.contracts.schema import Column, Table
from marsql_sandbox.secrecy import is_identifier
from marsql_sandbox.worker.documents import json_keys
from marsql_sandbox.worker.secrecy import looks_secret

SAMPLED_ROWS = (1_000, 20)
"""The second is for a table whose rows are too large for the first."""
KEPT_VALUES = 60
VALUE_CHARACTERS = 80
MOST_LABELS = 20
COUNTED_ROWS = 200_000
"""In a longer table, distinct values are not counted, since that takes a sort for each column."""
COLUMNS_A_QUERY = 200

Kind = Literal["integer", "number", "text", "date", "boolean", "json", "other"]
_KINDS: dict[ColumnType, Kind] = {
    "integer": "integer",
    "float": "number",
    "decimal": "number",
    "text": "text",
    "date": "date",
    "timestamp": "date",
    "boolean": "boolean",
    "json": "json",
}
_BULKY = re.compile("blob|bytea|binary|geom|geog|vector", re.IGNORECASE)


class ColumnProfile(Data):
    kind: Kind = "other"
    values: list[Any] = []
    """Some distinct ones, spread over the sample."""
    shown: bool = False
    """Its values may be written down."""
    nulls: float = 0
    """Their share of the rows."""
    low: Any = None
    high: Any = None
    distinct: int | None = None
    unique: bool = False
    labels: list[str] = []
    format: str = ""
    keys: list[str] = []


class TableProfile(Data):
    rows: int = 0
    whole: bool = False
    """The figures are of all its rows, and not only of the sample."""
    columns: dict[str, ColumnProfile] = {}
    failure: str = ""


async def profile_table(reader: Reader, table: Table) -> TableProfile:
    columns = [c for c in table.columns if not (c.secret or _BULKY.search(c.type))]
    if not columns or (
        reader.is_billed and table.kind == "view"
    ):  # whose first row may cost a scan
        return TableProfile()
    listed = ", ".join(reader.quote(column.name) for column in columns)
    for most in SAMPLED_ROWS:
        sql = f"SELECT {listed} FROM {reader.source(table.name)} LIMIT {most}"
        if (sample := await reader.run(sql, most)).status != "too_large":
            break
    if sample.error:
        return TableProfile(failure=sample.error.message)
    profiles = {
        column.name: _of_sample(
            column,
            typed.type,
            [row[place] for row in sample.rows],
            reader.may_show(table, column),
        )
        for place, (column, typed) in enumerate(zip(columns, sample.columns, strict=True))
    }
    is_whole = len(sample.rows) < most and not sample.truncated
    profile = TableProfile(rows=len(sample.rows), whole=is_whole, columns=profiles)
    if not is_whole:
        profile = await _of_all_rows(reader, table.name, profile)
    finished = {c.name: _finished(table, c, profile) for c in columns}
    return profile.replace(columns=finished)


def _of_sample(column: Column, typed: ColumnType, cells: list[Any], shown: bool) -> ColumnProfile:
    present = [cell for cell in cells if cell is not None]
    nulls = 1 - len(present) / len(cells) if cells else 0
    if typed == "unknown":  # SQLite, where a column of numbers may have '' for none
        present = [cell for cell in present if cell != ""]
        typed = "integer" if present and {*map(type, present)} == {int} else typed
    kind = _KINDS.get(typed, "other")
    if keys := json_keys(present[:100]):
        return ColumnProfile(kind="json", nulls=nulls, keys=keys if shown else [])
    if kind in ("json", "other") or any(isinstance(cell, list | dict) for cell in present):
        return ColumnProfile(nulls=nulls)
    distinct = list(dict.fromkeys(map(float, present) if kind == "number" else present))
    if kind == "number" and typed == "decimal" and all(value.is_integer() for value in distinct):
        kind, distinct = "integer", list(map(int, distinct))
    short = [value for value in distinct if 0 < len(str(value)) <= VALUE_CHARACTERS]
    values = short[:: max(1, -(-len(short) // KEPT_VALUES))]
    few = kind == "text" and len(distinct) <= MOST_LABELS
    return ColumnProfile(
        kind=kind,
        values=values,
        shown=shown,
        nulls=nulls,
        low=min(distinct, default=None) if kind != "text" else min(short, default=None),
        high=max(distinct, default=None) if kind != "text" else max(short, default=None),
        distinct=len(distinct),
        unique=len(distinct) == len(cells) > 0,
        labels=sorted(distinct) if few else [],
        format=date_format(column.name, values) if kind in ("text", "integer") else "",
    )


async def _of_all_rows(reader: Reader, table: str, sample: TableProfile) -> TableProfile:
    """Nothing more is asked of a table once one scan of it has run out of time."""
    source = reader.source(table)
    ranged = [
        n for n, c in sample.columns.items() if c.kind in ("integer", "number", "date") or c.format
    ]
    terms = ["COUNT(*)", *(f"COUNT({reader.quote(name)})" for name in sample.columns)]
    terms += [
        f"{end}(NULLIF({q}, ''))" if reader.schema.dialect == "sqlite" else f"{end}({q})"
        for q in map(reader.quote, ranged)
        for end in ("MIN", "MAX")
    ]
    if reader.is_billed or (figures := await _aggregates(reader, source, terms)) is None:
        unsure = {n: c.replace(labels=[], distinct=None) for n, c in sample.columns.items()}
        return sample.replace(columns=unsure)
    found = iter(figures)
    rows = next(found)
    changes: dict[str, dict[str, Any]] = {
        name: {"nulls": 1 - next(found) / max(rows, 1), "distinct": None} for name in sample.columns
    }
    for name in ranged:
        low, high = next(found), next(found)
        if sample.columns[name].kind in ("integer", "number"):
            low, high = (
                _number(low, sample.columns[name].low),
                _number(high, sample.columns[name].high),
            )
        changes[name] |= {"low": low, "high": high}
    keyable = [n for n, c in sample.columns.items() if c.kind in ("integer", "text")]
    counts = [f"COUNT(DISTINCT {reader.quote(name)})" for name in keyable]
    if rows <= COUNTED_ROWS and (distinct := await _aggregates(reader, source, counts)):
        for name, count in zip(keyable, distinct, strict=True):
            changes[name] |= {"distinct": count, "unique": count == rows}
    for name, column in sample.columns.items():
        if column.labels:
            changes[name]["labels"] = await _labels(reader, source, name)
    columns = {name: column.replace(**changes[name]) for name, column in sample.columns.items()}
    return TableProfile(rows=rows, whole=True, columns=columns)


def _number(value: Any, sampled: float) -> float:
    """A decimal comes as text, and SQLite lets a word into a column of numbers."""
    try:
        return type(sampled)(float(value)) if isinstance(value, str) else value
    except (ValueError, OverflowError):
        return sampled


async def _aggregates(reader: Reader, source: str, terms: Sequence[str]) -> list[Any] | None:
    figures = []
    for start in range(0, len(terms), COLUMNS_A_QUERY):
        some = ", ".join(terms[start : start + COLUMNS_A_QUERY])
        if not (result := await reader.run(f"SELECT {some} FROM {source}")).rows:
            return None
        figures += result.rows[0]
    return figures


async def _labels(reader: Reader, source: str, column: str) -> list[str]:
    name, most = reader.quote(column), MOST_LABELS + 1
    sql = f"SELECT DISTINCT {name} FROM {source} WHERE {name} IS NOT NULL LIMIT {most}"
    rows = (await reader.run(sql, most)).rows
    return sorted(str(row[0]) for row in rows) if len(rows) < most else []


def _finished(table: Table, column: Column, profile: TableProfile) -> ColumnProfile:
    """Labels are values that repeat. Nothing that looks like a secret is shown."""
    own, identifies = profile.columns[column.name], is_identifier(table, column)
    texts = [*own.values, *own.labels]
    is_safe = column.not_secret or not any(looks_secret(text, identifies) for text in texts)
    shown = own.shown and is_safe
    repeat = profile.rows * (1 - own.nulls) >= 2 * len(own.labels)
    short = all(len(label) <= VALUE_CHARACTERS for label in own.labels)
    is_label = shown and repeat and short and not (own.format or identifies)
    return own.replace(shown=shown, labels=own.labels if is_label else [])


def summary(column: ColumnProfile, is_key: bool) -> str:
    """Its range and its share of nulls, in words."""
    parts = []
    sortable = column.kind in ("integer", "number", "date") or column.format.startswith("YYYY")
    bounded = all(math.isfinite(end) for end in (column.low, column.high) if isinstance(end, float))
    if column.shown and sortable and bounded and not is_key and column.low != column.high:
        parts.append(f"from {_brief(column.low)} to {_brief(column.high)}")
    if column.nulls:
        share = f"{min(max(column.nulls, 0.01), 0.99):.0%}" if column.nulls < 1 else "always"
        parts.append(f"{share} NULL")
    return "; ".join(parts)


def _brief(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
    return str(value)[: len("YYYY-MM-DD")] if isinstance(value, str) else str(value)
