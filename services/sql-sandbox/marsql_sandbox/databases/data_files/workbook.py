"""Excel workbooks: a table for each sheet, of the values that it stores."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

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
    tables = []
    try:
        if zipfile.is_zipfile(path):  # one with a password is not
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            options.enforce("workbook_bytes", unpacked, "its size in bytes when unpacked")
        with calamine.CalamineWorkbook.from_path(path) as workbook:
            for number, about in enumerate(workbook.sheets_metadata):
                if about.typ == calamine.SheetTypeEnum.WorkSheet:
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                    own, target = (
                        options.of_table(path.stem, about.name),
                        folder / f"{number}.parquet",
                    )
                    tables.append(
                        read_rows(db, about.name, _rows(sheet, own.decimal or "."), own, target)
                    )
    except calamine.PasswordError:
        raise BadFile("is protected by a password. Save a copy without one") from None
    except (calamine.CalamineError, zipfile.BadZipFile) as error:
        raise BadFile(
            f"is no Excel workbook, is damaged, or has a stray cell far from the rest ({error})"
        ) from None
    return list(filter(None, tables))


def _rows(sheet: calamine.CalamineSheet, mark: str) -> Iterator[Cells]:
    """A label that is merged with the cells below it goes to each. A number counts only once."""
    if sheet.start is None:
        return
    merged: defaultdict[int, list[int]] = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for number in range(top + 1, min(bottom, sheet.total_height) + 1):
            merged[number].append(left - sheet.start[1])
    above: list[Any] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for number, values in enumerate(rows):
        for place in merged.get(number, ()):
            if 0 <= place < len(above) and not isinstance(above[place], int | float):
                values[place] = above[place]
        above = values
        yield [value if type(value) is str else _text(value, mark) for value in values]


def _text(value: object, mark: str) -> str:
    if isinstance(value, float):
        text = f"{value:.15g}"  # Excel keeps 15 digits; the rest is the noise of its arithmetic
        if "e+" in text and abs(value) < 1e19:
            return f"{Decimal(text):f}"
        return (f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text).replace(".", mark)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return value.value if isinstance(value, calamine.CellError) else str(value)
