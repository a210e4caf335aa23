"""CSV and TSV. A sheet's rows are read by way of this too."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import duckdb

from marsql_sandbox.databases.data_files.conversion import TextRows, convert
from marsql_sandbox.databases.data_files.layout import (
    HEAD_ROWS,
    TAIL_ROWS,
    Cells,
    Layout,
    layout_of,
)
from marsql_sandbox.databases.data_files.tables import BadFile, FileTable, ReadOptions
from marsql_sandbox.worker.catalogue import literals

LARGE_BYTES = 2**23
"""DuckDB reads a larger file itself if it can. Python is slower, but takes ragged rows, mixed line
ends and any encoding, and writes a regular copy for DuckDB.
"""
LONGEST_ROW = 2**21
TAIL_BYTES = 2**16

csv.field_size_limit(LONGEST_ROW)


def read_delimited(
    db: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, folder: Path
) -> list[FileTable]:
    options, target = options.of_table(path.stem), folder / "0.parquet"
    with path.open(encoding=options.codec, newline="") as file:
        start = file.read(LONGEST_ROW)
        delimiter = options.delimiter or _delimiter(start, path)
        options, table = options._replace(delimiter=delimiter), None
        # DuckDB finds no rows at all in a file whose lines end in CR CR LF.
        if (
            path.stat().st_size > LARGE_BYTES
            and options.encoding == "utf-8"
            and "\r\r" not in start
        ):
            file.seek(0)
            head = list(islice(_rows(file, delimiter), HEAD_ROWS))
            table = _read_in_place(db, path, head, delimiter, options, target)
        file.seek(0)
        table = table or read_rows(db, path.stem, _rows(file, delimiter), options, target)
    return [table] if table else []


def _read_in_place(
    db: duckdb.DuckDBPyConnection,
    path: Path,
    head: list[Cells],
    delimiter: str,
    options: ReadOptions,
    target: Path,
) -> FileTable | None:
    """None if the file is not regular enough for DuckDB."""
    if (layout := layout_of(head, _last_rows(path, delimiter, head), options)) is None:
        return None
    (link := target.with_name("link")).symlink_to(path)  # DuckDB takes * or [ for a pattern
    rows = _text_rows(link, delimiter, max(map(len, head[layout.skipped :] or head)), layout)
    try:
        remarks = convert(db, rows, options, target)
    except duckdb.InvalidInputException:
        return None
    return FileTable(path.stem, target.name, layout.remarks + remarks)


def read_rows(
    db: duckdb.DuckDBPyConnection,
    name: str,
    rows: Iterable[Cells],
    options: ReadOptions,
    target: Path,
) -> FileTable | None:
    """None if they are all empty."""
    head: list[Cells] = []
    tail: deque[Cells] = deque(maxlen=TAIL_ROWS)
    rows, copy = iter(rows), target.with_suffix(".csv")
    head += islice(rows, HEAD_ROWS)
    width = max(map(len, head), default=0)
    if (layout := layout_of(head, [], options)) is None:
        if any(cell.strip() for row in rows for cell in row):
            raise BadFile(f"begins with {HEAD_ROWS} empty rows. Delete them")
        return None
    with copy.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["column"] * width)  # DuckDB takes the first line break for the kind of all
        for number, row in enumerate(chain(head[layout.skipped :], rows), layout.skipped + 1):
            if "".join(row).strip():
                _require_it_fits(
                    row, number, head[layout.skipped - 1] if layout.skipped else None, width
                )
                writer.writerow([*row[:width], *[""] * (width - len(row))])
                tail.append(row)
            elif tail and tail[-1]:
                tail.append([])
    layout = layout_of(head, list(tail), options) or layout
    regular = _text_rows(copy, ",", width, layout._replace(skipped=1))
    return FileTable(name, target.name, layout.remarks + convert(db, regular, options, target))


def _require_it_fits(row: Cells, number: int, header: Cells | None, width: int) -> None:
    if len(row) > (most := len(header) if header else width) and "".join(row[most:]).strip():
        raise BadFile(
            f"has {len(row)} values in row {number:,}, and only {most} columns. Put quotes around "
            "a value that holds the separator, or set files.delimiter or files.header_row"
        )


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Cells]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            yield (
                [] if reader.line_num == 1 and row[:1] in (["sep="], [f"sep={delimiter}"]) else row
            )
    except csv.Error as error:
        raise BadFile(
            "has a quotation mark that is not closed, or not doubled, "
            f"by line {reader.line_num:,} ({error})"
        ) from None


def _delimiter(start: str, path: Path) -> str:
    """The one that cuts the most rows into equally many values. A comma loses a tie, since it may
    be the decimal mark.
    """
    if told := re.match(r"sep=(.)\r?\n", start):
        return told[1]

    def evenness(delimiter: str) -> tuple[int, int]:
        sizes: Counter[int] = Counter()
        with suppress(BadFile):
            for row in islice(_rows(io.StringIO(start, newline=""), delimiter), HEAD_ROWS):
                sizes[len(row)] += len(row) > 1
        size, rows = max(sizes.items(), key=lambda each: each[::-1], default=(0, 0))
        return rows, size

    usual = "\t" if path.suffix.lower() == ".tsv" else ","
    best = max("\t;|,", key=evenness)
    lines = [line for line in start.splitlines()[:HEAD_ROWS] if line.strip()]
    # A single column, of numbers with a decimal comma, say.
    is_single = best not in "".join(lines[:1]) and all(
        re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[1:]
    )
    if is_single:
        return "\t"
    return best if evenness(best)[0] > 1 or len(lines) < 3 else usual


def _last_rows(path: Path, delimiter: str, head: list[Cells]) -> list[Cells]:
    """They are read from the middle of the file, perhaps of a quoted value, so may be nonsense."""
    with path.open("rb") as file:
        file.seek(-min(TAIL_BYTES, path.stat().st_size), io.SEEK_END)
        lines = file.read().decode(errors="replace").splitlines()[1:][-TAIL_ROWS:]
    rows = (
        next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []) for line in lines
    )
    width = max(map(len, head))
    return [row[:width] for row in rows]


def _text_rows(file: Path, delimiter: str, width: int, layout: Layout) -> TextRows:
    """Without empty rows, footers, and a header that comes again where files were joined."""
    cells = [f"c{place}" for place in range(width)]
    header = [*layout.header, *[""] * width][:width]
    read = (
        f"read_csv({literals([str(file)])}, columns = {dict.fromkeys(cells, 'VARCHAR')}, "
        f"delim = {literals([delimiter])}, quote = '\"', escape = '\"', skip = {layout.skipped}, "
        f"max_line_size = {LONGEST_ROW}, header = false, auto_detect = false, "
        "hive_partitioning = false)"
    )
    whole = f"concat_ws('', {', '.join(cells)})"
    tests = [f"CASE WHEN c0 >= '!' THEN true ELSE cleaned({whole}) IS NOT NULL END"]
    for row in [*layout.footers, *[header] * (sum(map(bool, header)) > 1)]:
        texts = [(cells[place], cell.strip()) for place, cell in enumerate(row) if cell.strip()]
        squeezed = literals(["".join("".join(row).split()).replace("\0", "")])
        differs = f"regexp_replace({whole}, '[\\s\\pZ]', '', 'g') <> {squeezed}"
        cell, text = texts[0]
        is_near = f"contains({cell}, {literals([text.partition(chr(0))[0]])})"
        tests.append(f"CASE WHEN {is_near} THEN {differs} ELSE true END")
    return TextRows(f"FROM {read} WHERE {' AND '.join(tests)}", header)
