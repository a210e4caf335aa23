"""From rows of text to a typed Parquet file, in which every value has been checked."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import duckdb

from marsql_sandbox.databases.data_files.columns import ColumnReading, Sample, readings
from marsql_sandbox.databases.data_files.forms import FORMS, PLACEHOLDER
from marsql_sandbox.databases.data_files.layout import usable_names
from marsql_sandbox.databases.data_files.tables import ReadOptions, Remark
from marsql_sandbox.worker.catalogue import literals, quoted

SAMPLED_CELLS = 20_000
SAMPLED_MISFITS = 200
COLUMNS_A_PASS = 48
"""DuckDB takes memory for every step of every expression, and a wide table's would not fit."""
CELLS_A_ROW_GROUP = 1_500_000

_MISFIT = "marsql: a value does not fit its column"
_CLEANED = r"nullif(nfc_normalize(regexp_replace(v, '^[\s\x{a0}]+|[\s\x{a0}]+$', '', 'g')), '')"
# Only ASCII has as many bytes as characters.
_IS_CLEAN = "v >= '!' AND strlen(v) = length(v) AND NOT suffix(v, ' ')"
_MACROS = {
    "cleaned": f"CASE WHEN {_IS_CLEAN} THEN v ELSE {_CLEANED} END",
    "is_placeholder": f"regexp_full_match(v, '{PLACEHOLDER}')",
    **{f"form{number}": form.value for number, form in enumerate(FORMS)},
    **{f"quick{number}": form.quick for number, form in enumerate(FORMS)},
}


class TextRows(NamedTuple):
    query: str
    """Its columns are `c0`, `c1` and so on."""
    header: Sequence[str]
    typed: frozenset[int] = frozenset()
    """The columns that are no text, and stay as they are."""


def define_macros(db: duckdb.DuckDBPyConnection) -> None:
    db.execute(";".join(f"CREATE MACRO {name}(v) AS {sql}" for name, sql in _MACROS.items()))


def convert(
    db: duckdb.DuckDBPyConnection, rows: TextRows, options: ReadOptions, target: Path
) -> list[Remark]:
    """Types are chosen from the first rows, and checked on all. A value that does not fit its
    column's joins the sample, and the work begins again.
    """
    samples: list[Sample] = [{} for _ in rows.header]
    first = f"FROM ({rows.query}) LIMIT {max(SAMPLED_CELLS // len(samples), 10)}"
    texts = {place: f"c{place}" for place in range(len(samples)) if place not in rows.typed}
    _add_values(db, first, texts, samples, SAMPLED_CELLS)
    while True:
        chosen = readings(samples, rows.header, options)
        kept = [p for p, each in enumerate(chosen) if rows.header[p] or not each.is_empty]
        names = dict(zip(kept, usable_names(rows.header[place] for place in kept), strict=True))
        checked = {place: chosen[place] for place in texts}
        try:
            _write(db, rows, checked, names, target)
        except duckdb.InvalidInputException as error:
            if _MISFIT not in str(error) or not _add_misfits(db, rows, checked, samples):
                raise
        else:
            remarks = ((names[place], chosen[place].remark) for place in kept)
            return [remark._replace(column=name) for name, remark in remarks if remark]


def _add_values(
    db: duckdb.DuckDBPyConnection,
    source: str,
    cells: dict[int, str],
    samples: list[Sample],
    most: int,
) -> bool:
    """Whether any was new."""
    if not cells:
        return False
    forms = ", ".join(f"form{number}(v) IS NOT NULL" for number in range(len(FORMS)))
    values = ", ".join(cells.values())
    listed = f"SELECT unnest({list(cells)}) place, unnest([{values}]) v FROM ({source})"
    some = f"SELECT DISTINCT * FROM ({listed}) WHERE v IS NOT NULL LIMIT {most}"
    found = db.execute(
        f"SELECT place, v, {forms} FROM (SELECT place, cleaned(v) v FROM ({some}))"
    ).fetchall()
    before = sum(map(len, samples))
    for place, value, *fits in found:
        if value is not None:
            samples[place][value] = {number for number, fit in enumerate(fits) if fit}
    return sum(map(len, samples)) > before


def _add_misfits(
    db: duckdb.DuckDBPyConnection,
    rows: TextRows,
    chosen: dict[int, ColumnReading],
    samples: list[Sample],
) -> bool:
    added = False
    for places in _passes([place for place, reading in chosen.items() if not reading.is_text]):
        cells = {place: _misfit(f"c{place}", chosen[place]) for place in places}
        added |= _add_values(db, rows.query, cells, samples, SAMPLED_MISFITS * len(cells))
    return added


def _read(cell: str, reading: ColumnReading) -> str:
    """NULL for a cell that is empty, or that does not fit."""
    if len(reading.forms) == 1:
        return f"coalesce(quick{reading.forms[0]}({cell}), form{reading.forms[0]}(cleaned({cell})))"
    fits = " AND ".join(f"form{number}(cleaned({cell})) IS NOT NULL" for number in reading.forms)
    return f"CASE WHEN {fits or 'false'} THEN cleaned({cell}) END"


def _is_missing(cell: str, reading: ColumnReading) -> str:
    marked = f" OR is_placeholder(cleaned({cell}))" if reading.has_placeholders else ""
    return f"(cleaned({cell}) IS NULL{marked})"


def _misfit(cell: str, reading: ColumnReading) -> str:
    fitting = f"WHEN {_read(cell, reading)} IS NOT NULL THEN NULL"
    return f"CASE {fitting} WHEN NOT {_is_missing(cell, reading)} THEN {cell} END"


def _value(cell: str, reading: ColumnReading | None) -> str:
    if reading is None:
        return cell
    if reading.is_text:
        return f"cleaned({cell})"
    missing = "NULL" if len(reading.forms) == 1 else f"cleaned({cell})"
    otherwise = f"CASE WHEN {_is_missing(cell, reading)} THEN {missing} ELSE error('{_MISFIT}') END"
    return f"coalesce({_read(cell, reading)}, {otherwise})"


def _write(
    db: duckdb.DuckDBPyConnection,
    rows: TextRows,
    chosen: dict[int, ColumnReading],
    names: dict[int, str],
    target: Path,
) -> None:
    def copy(query: str, width: int, file: Path) -> str:
        group = min(max(CELLS_A_ROW_GROUP // width, 2048), 122_880)
        db.execute(
            f"COPY ({query}) TO {literals([str(file)])} (FORMAT parquet, ROW_GROUP_SIZE {group})"
        )
        return f"read_parquet({literals([str(file)])}, hive_partitioning = false)"

    unnamed = [f"c{place}" for place in chosen if place not in names]
    query = rows.query
    if unnamed:  # they are left out as empty, and must be so to the end
        is_empty = f"cleaned(concat({', '.join(unnamed)})) IS NULL"
        query = f"FROM ({query}) WHERE CASE WHEN {is_empty} THEN true ELSE error('{_MISFIT}') END"
    passes, parts = list(_passes(list(names))), []
    for number, places in enumerate(passes):
        values = (f"{_value(f'c{p}', chosen.get(p))} AS {quoted(names[p])}" for p in places)
        file = target.with_suffix(f".part{number}") if passes[1:] else target
        parts.append(copy(f"SELECT {', '.join(values)} FROM ({query})", len(places), file))
    if passes[1:]:
        copy(f"FROM {' POSITIONAL JOIN '.join(parts)}", len(names), target)


def _passes(places: list[int]) -> Iterable[list[int]]:
    return (places[at : at + COLUMNS_A_PASS] for at in range(0, len(places), COLUMNS_A_PASS))
