"""How a text file's lines are cut into values."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from marsql_sandbox.databases.data_files.layout import HEAD_ROWS, Cells
from marsql_sandbox.databases.data_files.tables import BadFile, ReadOptions

LONGEST_ROW = 2**21

csv.field_size_limit(LONGEST_ROW)


class Separators(NamedTuple):
    delimiter: str = ","
    quotes: bool = True
    """A quotation mark encloses a value, and is not a character like any other."""

    def rows(self, lines: Iterable[str], strict: bool = True) -> Iterator[Cells]:
        reader = csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quotes else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        try:
            for row in reader:
                is_for_excel = reader.line_num == 1 and row == ["sep=", ""]
                yield [] if is_for_excel else row
        except csv.Error as error:
            raise BadFile(
                f"has a quotation mark that is not closed, or not doubled, by line "
                f"{reader.line_num:,} ({error}). If it quotes no values, set files.quotes = false"
            ) from None

    def sizes(self, start: str) -> list[int]:
        """Of the first rows that are not empty, as far as they can be read."""
        sizes = []
        with suppress(BadFile):
            for row in islice(filter(None, self.rows(io.StringIO(start, newline=""))), HEAD_ROWS):
                sizes.append(len(row))
        return sizes


def separators_of(start: str, suffix: str, options: ReadOptions) -> Separators:
    """From the start of a file."""
    delimiter = options.delimiter or _delimiter(start, "\t" if suffix.lower() == ".tsv" else ",")
    quotes = options.quotes
    if quotes is None:
        # Many programs quote nothing between tabs. Then every line is a whole row.
        bare = Separators(delimiter, quotes=False).sizes(start)
        is_even = delimiter == "\t" and len(set(bare)) == 1 and bare[0] > 1
        quotes = not is_even or Separators(delimiter).sizes(start) == bare
    return Separators(delimiter, quotes)


def _delimiter(start: str, usual: str) -> str:
    """The one that cuts the most rows into equally many values. A comma loses a tie, since it may
    be the decimal mark.
    """
    if told := re.match(r"sep=(.)\r?\n", start):
        return told[1]

    def evenness(delimiter: str) -> tuple[int, int]:
        sizes = Counter(size for size in Separators(delimiter).sizes(start) if size > 1)
        return max(((rows, size) for size, rows in sizes.items()), default=(0, 0))

    best = max("\t;|,", key=evenness)
    first, *rest = [line for line in start.splitlines()[:HEAD_ROWS] if line.strip()] or [""]
    if best not in first and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in rest):
        return "\t"  # a single column of numbers
    return best if evenness(best)[0] > 1 or len(rest) < 2 else usual
