"""From a file or a folder to named tables."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import duckdb

from marsql_sandbox.databases.data_files import DATA_FILES, OTHER_WORKBOOKS, cache
from marsql_sandbox.databases.data_files.conversion import define_macros
from marsql_sandbox.databases.data_files.delimited import read_delimited
from marsql_sandbox.databases.data_files.json_lines import read_json_lines
from marsql_sandbox.databases.data_files.layout import usable_names
from marsql_sandbox.databases.data_files.tables import BadFile, FileTable, ReadOptions
from marsql_sandbox.databases.duckdb.connection import configuration
from marsql_sandbox.databases.files import FileStamp, stamp
from marsql_sandbox.worker.catalogue import literals
from marsql_sandbox.worker.wire import DataSource, OverLimit, Unreadable

Reader = Callable[[duckdb.DuckDBPyConnection, Path, ReadOptions, Path], list[FileTable]]


def listing(address: Path, options: ReadOptions) -> dict[Path, FileStamp]:
    try:
        paths = DATA_FILES.files_in(address) if address.is_dir() else [address]
    except OSError as error:
        raise Unreadable(f"{address} cannot be read ({error.strerror})") from None
    options.enforce("folder_files", len(paths), f"the number of data files in {address}")
    stamps = {path: stamp(path) for path in paths}
    for path, (_, size, _) in stamps.items():
        options.enforce("file_bytes", size, f"the size of {path} in bytes")
    return stamps


def load(source: DataSource, files: dict[Path, FileStamp], options: ReadOptions) -> list[FileTable]:
    """Where two would have one name, a sheet gets its workbook's too, and a file its suffix."""
    found = [
        (path, table) for path in files for table in _tables(source, path, files[path], options)
    ]
    cache.sweep(Path(source.cache))
    if not found:
        raise Unreadable(f"{source.address} is empty")
    counts = Counter(table.name.casefold() for _, table in found)

    def name(path: Path, table: FileTable) -> str:
        if counts[table.name.casefold()] == 1:
            return table.name
        is_sheet = path.suffix.lower() == ".xlsx"
        return f"{path.stem}_{table.name if is_sheet else path.suffix[1:].lower()}"

    names = usable_names(name(*each) for each in found)
    return [table._replace(name=name) for name, (_, table) in zip(names, found, strict=True)]


def _tables(
    source: DataSource, path: Path, state: FileStamp, options: ReadOptions
) -> list[FileTable]:
    def read(folder: Path) -> list[FileTable]:
        with closing(duckdb.connect(config=configuration(source))) as db:
            db.execute("SET enable_progress_bar = false")
            define_macros(db)
            return _reader(path)(db, path, options, folder)

    try:
        return cache.cached(Path(source.cache), path, state, options, read)
    except BadFile as error:
        raise Unreadable(f"{path} {error}") from None
    except OverLimit as error:
        raise OverLimit(f"in {path}, {error}") from None
    except UnicodeError:
        raise Unreadable(
            f"{path} is not in the encoding {options.of_table(path.stem).encoding}. "
            "Save it as UTF-8, or set files.encoding, such as to cp1252 or utf-16"
        ) from None
    except (duckdb.OutOfMemoryException, MemoryError):
        raise OverLimit(f"{path} cannot be loaded within limits.worker_memory_bytes") from None
    except duckdb.Error as error:
        raise Unreadable(f"{path} cannot be read ({str(error).partition(chr(10))[0]})") from None
    except OSError as error:
        raise Unreadable(f"{error.filename or path} cannot be used ({error.strerror})") from None


def _reader(path: Path) -> Reader:
    match path.suffix.lower():
        case ".xlsx":
            from marsql_sandbox.databases.data_files.workbook import read_workbook

            return read_workbook
        case ".jsonl":
            return read_json_lines
        case ".parquet":
            return _link_parquet
        case suffix if suffix in OTHER_WORKBOOKS:
            raise BadFile("is a kind of workbook that is not read. Save it as .xlsx")
        case _:
            return read_delimited


def _link_parquet(
    db: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, folder: Path
) -> list[FileTable]:
    """It is queried where it lies, by a name that DuckDB cannot take for a pattern."""
    (link := folder / "0.parquet").symlink_to(path.resolve())
    try:
        columns = db.sql(
            f"FROM read_parquet({literals([str(link)])}, hive_partitioning = false)"
        ).columns
    except duckdb.InvalidInputException:
        raise BadFile("is no Parquet file, or is cut short") from None
    options.enforce("file_columns", len(columns), "its number of columns")
    return [FileTable(path.stem, link.name, [])]
