"""What a data file is read with, and what comes of it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from marsql_sandbox.worker.wire import OverLimit


class ReadOptions(NamedTuple):
    """The settings of `[files]`, and the limits."""

    file_bytes: int
    workbook_bytes: int
    folder_files: int
    file_columns: int
    tables: dict[str, dict[str, Any]]
    encoding: str = "utf-8"
    delimiter: str | None = None
    quotes: bool | None = None
    decimal: str | None = None
    date_order: str | None = None
    header_row: int | None = None
    footer_rows: int | None = None
    text_columns: Sequence[str] = ()

    @property
    def codec(self) -> str:
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding

    def of_table(self, *names: str) -> "ReadOptions":
        """With what is set for a file's stem, and then for a sheet's name."""
        own = {name.casefold(): settings for name, settings in self.tables.items()}
        changes = {
            key: value for name in names for key, value in own.get(name.casefold(), {}).items()
        }
        return self._replace(**changes)

    def enforce(self, limit: str, value: int, what: str) -> None:
        if value > (most := getattr(self, limit)):
            raise OverLimit(f"{what} is {value:,}; the most is {most:,} (limits.{limit})")


class Remark(NamedTuple):
    """Something about a file that whoever reads a result should know."""

    code: str
    message: str
    """It follows the table's name, or the column's."""
    column: str | None = None
    example: str | None = None


class FileTable(NamedTuple):
    name: str
    parquet: str
    """The file that is queried."""
    remarks: list[Remark]


class BadFile(Exception):
    """The message follows the file's name, and gives the cause and the fix."""
