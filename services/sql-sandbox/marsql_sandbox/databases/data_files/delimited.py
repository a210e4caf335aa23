"""CSV and TSV. A sheet's rows are read by way of this too."""

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import duckdb

from marsql_sandbox.databases.data_files.conversion import TextRows, convert
from marsql_sandbox.databases.data_files.layout import HEAD_ROWS, TAIL_ROWS, Cells, layout_of
from marsql_sandbox.databases.data_files.separators import LONGEST_ROW, Separators, separators_of
from marsql_sandbox.databases.data_files.tables import BadFile, FileTable, ReadOptions
from marsql_sandbox.worker.catalogue import literals

LARGE_BYTES = 2**23
"""DuckDB reads a larger file itself if it can. Python is slower, but takes ragged rows, footers,
mixed line ends and any encoding, and writes a regular copy for DuckDB.
"""
TAIL_BYTES = 2**16


def read_delimited(
    db: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, folder: Path
) -> list[FileTable]:
    options, target, table = options.of_table(path.stem), folder / "0.parquet", None
    with path.open(encoding=options.codec, newline="") as file:
        start = file.read(LONGEST_ROW)
        if 4 * start[:100].count("\0") > len(start[:100]):
            raise UnicodeError  # UTF-16 with no byte order mark is valid UTF-8
        separators = separators_of(start, path.suffix, options)
        options = options._replace(delimiter=separators.delimiter)
        if path.stat().st_size > LARGE_BYTES and options.encoding == "utf-8":
            file.seek(0)
            head = list(islice(separators.rows(file), HEAD_ROWS))
            table = _read_in_place(db, path, head, separators, options, target)
        file.seek(0)
        table = table or read_rows(db, path.stem, separators.rows(file), options, target)
    return [table] if table else []


def read_rows(
    db: duckdb.DuckDBPyConnection,
    name: str,
    rows: Iterable[Cells],
    options: ReadOptions,
    target: Path,
) -> FileTable | None:
    """None if they are all empty."""
    rows, copy = iter(rows), target.with_suffix(".csv")
    head = list(islice(rows, HEAD_ROWS))
    if (layout := layout_of(head, [], options)) is None:
        if any(map(_has_values, rows)):
            raise BadFile(f"begins with {HEAD_ROWS} empty rows. Delete them")
        return None
    width = len(head[layout.skipped - 1]) if layout.skipped else max(map(len, head))
    tail: deque[Cells] = deque()  # held back, until it is known which of them are footers
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["column"] * width)  # DuckDB takes the first line break for the kind of all
        for row in _evened(chain(head[layout.skipped :], rows), width, layout.skipped + 1):
            tail.append(row)
            if len(tail) > TAIL_ROWS:
                writer.writerow(tail.popleft())
        layout = layout_of(head, list(tail), options) or layout
        kept = list(filter(None, tail))
        writer.writerows(kept[: max(len(kept) - layout.footers, 0)])
    text = _text_rows(_scan(copy, Separators(), width, skipped=1), layout.header, width)
    return FileTable(name, target.name, layout.remarks + convert(db, text, options, target))


def _has_values(row: Cells) -> bool:
    return bool("".join(row).strip())


def _evened(rows: Iterable[Cells], width: int, first: int) -> Iterator[Cells]:
    """Each as wide as the header. A run of empty rows becomes one with no cells."""
    is_in_gap = False
    for number, row in enumerate(rows, first):
        if _has_values(row[width:]):
            raise BadFile(
                f"has {len(row)} values in row {number:,}, and only {width} columns. "
                "Put quotes around a value that holds the separator, "
                "or set files.delimiter or files.header_row"
            )
        if has_values := _has_values(row):
            yield row if len(row) == width else [*row, *[""] * width][:width]
        elif not is_in_gap:
            yield []
        is_in_gap = not has_values


def _read_in_place(
    db: duckdb.DuckDBPyConnection,
    path: Path,
    head: list[Cells],
    separators: Separators,
    options: ReadOptions,
    target: Path,
) -> FileTable | None:
    """None if the file is not regular enough for DuckDB."""
    layout = layout_of(head, _last_rows(path, separators), options)
    first = next(filter(None, head[layout.skipped :]), None) if layout else None
    if layout is None or layout.footers or first is None:
        return None
    (link := target.with_name("link")).symlink_to(path)  # DuckDB takes * or [ for a pattern
    width = len(head[layout.skipped - 1] if layout.skipped else first)
    scan = _scan(link, separators, width, layout.skipped)
    try:
        # Where the skipped lines end otherwise than the rest, DuckDB silently skips every row.
        seen = db.execute(f"FROM {scan} LIMIT 1").fetchone() or ()
        if [(cell or "").strip() for cell in seen] != [cell.strip() for cell in first]:
            return None
        remarks = convert(db, _text_rows(scan, layout.header, width), options, target)
    except duckdb.InvalidInputException:
        return None
    return FileTable(path.stem, target.name, layout.remarks + remarks)


def _last_rows(path: Path, separators: Separators) -> list[Cells]:
    """Line by line, since they may begin inside a quoted value."""
    with path.open("rb") as file:
        file.seek(-min(TAIL_BYTES, path.stat().st_size), io.SEEK_END)
        lines = file.read().decode(errors="replace").splitlines()[1:][-TAIL_ROWS:]
    return [next(separators.rows([line], strict=False), []) for line in lines]


def _scan(file: Path, separators: Separators, width: int, skipped: int) -> str:
    columns = {f"c{place}": "VARCHAR" for place in range(width)}
    quote = literals(['"' * separators.quotes])
    return (
        f"read_csv({literals([str(file)])}, columns = {columns}, skip = {skipped}, "
        f"delim = {literals([separators.delimiter])}, quote = {quote}, escape = {quote}, "
        f"max_line_size = {LONGEST_ROW}, header = false, auto_detect = false, "
        "hive_partitioning = false)"
    )


def _text_rows(scan: str, header: Cells, width: int) -> TextRows:
    """Without empty rows, and without a header that comes again where files were joined."""
    cells, header = [f"c{place}" for place in range(width)], [*header, *[""] * width][:width]
    is_filled = f"cleaned(concat({', '.join(cells)})) IS NOT NULL"
    tests = [f"CASE WHEN c0 >= '!' THEN true ELSE {is_filled} END"]
    named = [
        (cell, name)
        for cell, name in zip(cells, header, strict=True)
        if name.isprintable() and name
    ]
    if len(named) > 1:
        listed, names = ", ".join(cell for cell, _ in named), literals(name for _, name in named)
        differs = f"[trim(cell) FOR cell IN [{listed}]] IS DISTINCT FROM [{names}]"
        cell, name = named[0]
        tests.append(f"CASE WHEN contains({cell}, {literals([name])}) THEN {differs} ELSE true END")
    return TextRows(f"FROM {scan} WHERE {' AND '.join(tests)}", header)
