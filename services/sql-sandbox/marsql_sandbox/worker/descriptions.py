"""Column descriptions as BIRD keeps them: `database_description/TABLE.csv` beside the database."""

import csv
import io
import re
import textwrap
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

from marsql_sandbox.worker.wire import Fields

WIDTH = 300
"""A description goes into every prompt, and a list of values can run to pages."""

_HEADER = re.compile(r"^.*original.?column.?name.*", re.IGNORECASE | re.MULTILINE)
_NOTES = ("columnname", "columndescription", "valuedescription", "")
"""A column without a name counts too: some rows have their last note a cell too far right."""
_NOISE = re.compile(r"common\s*sense (evidence|reasoning)\s*[:：]?|[\x80-\x9f]", re.IGNORECASE)
"""BIRD's label, and the control characters that bullets and quotes were saved as."""


def description_files(database: str) -> dict[Path, tuple[int, int]]:
    """Each file with its size and the time of its last change."""
    files = {}
    with suppress(OSError):
        for path in sorted(Path(database).with_name("database_description").iterdir()):
            with suppress(OSError):
                if path.suffix.lower() == ".csv" and path.is_file():
                    stat = path.stat()
                    files[path] = stat.st_size, stat.st_ctime_ns
    return files


def add_descriptions(tables: list[Fields], database: str) -> None:
    files = {_key(path.stem): path for path in description_files(database)}
    for table in tables:
        if path := files.get(_key(table["name"])):
            found = _read(path)
            for column in table["columns"]:
                if description := found.get(_key(column["name"])):
                    column["description"] = description


def _read(path: Path) -> dict[str, str]:
    found = {}
    for cells in _rows(path):
        column = dict(cells).get("originalcolumnname", "")
        found[_key(column)] = _fold(column, [cell for name, cell in cells if name in _NOTES])
    return found


def _rows(path: Path) -> list[list[tuple[str, str]]]:
    """Each row's cells with the letters of their columns' names; none if the file is unreadable."""
    try:
        # BIRD's files are UTF-8 with stray bytes of other encodings.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if (start := _HEADER.search(text)) is None:
            return []
        delimiter = max(",;\t", key=start[0].count)
        header, *rows = csv.reader(io.StringIO(text[start.start() :]), delimiter=delimiter)
    except (OSError, csv.Error):
        return []
    names = [_letters(name) for name in header]
    return [list(zip_longest(names, row, fillvalue="")) for row in rows]


def _fold(column: str, notes: list[str]) -> str:
    """The notes on one line, less those that the column's name or another note already says."""
    kept: list[str] = []
    for note in notes:
        lines = (" ".join(line.split()).strip(";, ") for line in _NOISE.sub("", note).splitlines())
        line = "; ".join(filter(None, lines)).replace(":;", ":")
        is_new = _letters(line) not in ("", _letters(column))
        if is_new and not any(_says(other, line) for other in kept):
            kept = [*(other for other in kept if not _says(line, other)), line]
    return textwrap.shorten("; ".join(kept), WIDTH, placeholder=" …")


def _says(note: str, part: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(part)}(?!\w)", note, re.IGNORECASE) is not None


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).casefold()


def _key(name: str) -> str:
    return name.strip().casefold()
