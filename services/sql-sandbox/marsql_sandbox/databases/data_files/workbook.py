"""Excel workbooks: a table for each sheet, of the values that it stores."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path

import duckdb

from marsql_sandbox.databases.data_files.delimited import read_rows
from marsql_sandbox.databases.data_files.layout import Cells
from marsql_sandbox.databases.data_files.tables import BadFile, FileTable, ReadOptions

try:
    import python_calamine as calamine
except ImportError:
    raise BadFile('needs the `files` extra: pip install "marsql[files]"') from None

_LIKE_THOUSANDS = re.compile(r"-?\d{1,3}\.\d{3}")


def read_workbook(
    db: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, folder: Path
) -> list[FileTable]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        options.enforce("workbook_bytes", unpacked, "its size in bytes when unpacked")
    tables = []
    try:
        with calamine.CalamineWorkbook.from_path(path) as workbook:
            for number, sheet in enumerate(workbook.sheets_metadata):
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                    rows = _rows(workbook.get_sheet_by_name(sheet.name, load_merged_cells=True))
                    own = options.of_table(path.stem, sheet.name)
                    tables.append(
                        read_rows(db, sheet.name, rows, own, folder / f"{number}.parquet")
                    )
    except calamine.PasswordError:
        raise BadFile("is protected by a password. Save a copy without one") from None
    except calamine.CalamineError as error:
        raise BadFile(f"is no Excel workbook, or is damaged ({error})") from None
    return list(filter(None, tables))


def _rows(sheet: calamine.CalamineSheet) -> Iterator[Cells]:
    """A cell that is merged with those below it gives each of them its value."""
    if sheet.start is None:
        return
    merged: defaultdict[int, list[int]] = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for number in range(top + 1, min(bottom, sheet.total_height) + 1):
            merged[number].append(left - sheet.start[1])
    above: Cells = []
    for number, values in enumerate(sheet.iter_rows()):
        row = [value if type(value) is str else _text(value) for value in values]
        for place in merged.get(number, ()):
            if 0 <= place < min(len(row), len(above)):
                row[place] = above[place]
        yield (above := row)


def _text(value: object) -> str:
    if isinstance(value, float):
        text = f"{value:.15g}"  # Excel keeps 15 digits; the rest is the noise of its arithmetic
        if "e+" in text and abs(value) < 1e19:
            return f"{value:.0f}"
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)
