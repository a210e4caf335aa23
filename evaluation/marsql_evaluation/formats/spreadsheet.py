"""Questions in CSV or TSV, as a spreadsheet saves them."""

import csv
import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from marsql_core.contracts.errors import InputError
from marsql_evaluation.formats.fields import field_named
from marsql_evaluation.formats.rows import Row

# The tab wins a tie, so that a lone column of questions is not split at its commas.
DELIMITERS = "\t,;|"
TITLE_ROWS = 20


@dataclass(frozen=True)
class _HeaderRow:
    line: int
    delimiter: str
    names: list[str]

    @property
    def fields(self) -> set[str]:
        return set(filter(None, map(field_named, self.names)))

    @property
    def width(self) -> int:
        """Without the empty columns that a spreadsheet leaves on the right."""
        return max(number for number, name in enumerate(self.names, 1) if name)


def spreadsheet_rows(path: Path, text: str) -> list[Row]:
    header = _find_header(path, text)
    width, rows = header.width, []
    for line, cells in _split(path, text, header.delimiter):
        if line <= header.line or cells == header.names:  # joined files repeat their header
            continue
        place = f"Line {line} of {path}"
        if not width <= len(cells) <= len(header.names) or any(cells[width:]):
            raise InputError(
                f"{place} does not line up with the header on line {header.line}: it has "
                f"{len(cells)} cells for {width} columns. Give each column one cell, and put "
                f"a cell that holds {header.delimiter!r} or a line break in double quotes."
            )
        rows.append(Row(place, list(zip(header.names, cells, strict=False))))
    return rows


def _find_header(path: Path, text: str) -> _HeaderRow:
    """The row near the top, and the delimiter, that name the most fields.

    This finds a delimiter more surely than counting would, since SQL is full of commas and
    semicolons, and it passes over a title or Excel's `sep=` line alike.
    """
    candidates = []
    for delimiter in DELIMITERS:
        with suppress(InputError):  # under the wrong delimiter, quotes seem out of place
            for line, cells in islice(_split(path, text, delimiter), TITLE_ROWS + 1):
                candidates.append(_HeaderRow(line, delimiter, cells))
    headers = [header for header in candidates if header.fields & {"question", "reworded"}]
    if not headers:
        raise InputError(
            f"{path} has no column named 'question'. Begin it with a header such as "
            "question,sql,database, or give a JSON, JSON Lines or Parquet file."
        )
    return max(headers, key=lambda header: len(header.fields))


def _split(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with the line on which it starts."""
    lines = io.StringIO(text).readlines()
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader, line = parse(lines), 1
    try:
        for row in reader:
            # A stray quote within one line passes, since Defog's file has one. Across lines it
            # may be a quote that is never closed, which would swallow the rows after it.
            if reader.line_num > line:
                next(parse(lines[line - 1 : reader.line_num], strict=True))
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"Line {line} of {path} has a double quote out of place ({error}). "
            "Put the whole cell in double quotes, and double each one inside it."
        ) from None
