"""CSV, TSV, Excel, Parquet and JSON Lines: one file, or a folder of them, read by DuckDB."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from marsql_sandbox.databases.duckdb import Duckdb

if TYPE_CHECKING:
    from marsql_core.settings.sections import DatabaseSettings, Limits

OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
"""Claimed only to say what to do with them."""


class DataFiles(Duckdb):
    connection = f"{__name__}.connection:DataFilesConnection"
    suffixes = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl")
    speaks = "duckdb"
    extra = "files"
    loads_ahead = True

    def opens(self, path: Path) -> bool:
        with suppress(OSError):
            return bool(self.files_in(path))
        return super().opens(path) or path.suffix.lower() in OTHER_WORKBOOKS

    def files_in(self, folder: Path) -> list[Path]:
        """Not hidden files, nor the one that Excel keeps beside a workbook that is open."""
        shown = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
        return sorted(p for p in shown if p.suffix.lower() in self.suffixes and not p.is_dir())

    def options(self, settings: "DatabaseSettings", limits: "Limits") -> dict[str, Any]:
        bounds = {"file_bytes", "workbook_bytes", "folder_files", "file_columns"}
        return settings.files.model_dump(exclude_none=True) | limits.model_dump(include=bounds)


DATA_FILES = DataFiles()
