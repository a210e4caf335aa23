"""JSON Lines: an object a line, and a column for each key."""

import re
import shutil
from pathlib import Path

import duckdb

from marsql_sandbox.databases.data_files.conversion import TextRows, convert
from marsql_sandbox.databases.data_files.tables import BadFile, FileTable, ReadOptions
from marsql_sandbox.worker.catalogue import literals

_NESTED = ("struct", "list", "map")
_AS_WRITTEN = (
    "format = 'newline_delimited', records = true, hive_partitioning = false, "
    "dateformat = '%Y-%m-%d', timestampformat = '%Y-%m-%dT%H:%M:%S'"
)
_FROM_ALL_LINES = "sample_size = -1, map_inference_threshold = -1, field_appearance_threshold = 0"


def read_json_lines(
    db: duckdb.DuckDBPyConnection, path: Path, options: ReadOptions, folder: Path
) -> list[FileTable]:
    options, copy = options.of_table(path.stem)._replace(decimal="."), folder / "copy.jsonl"
    with path.open(encoding=options.codec) as given, copy.open("w", encoding="utf-8") as plain:
        shutil.copyfileobj(given, plain)
    file, target = literals([str(copy)]), folder / "0.parquet"
    try:
        keys = _keys(db, file, options)
        if not keys:
            return []
        found = db.sql(f"FROM read_json({file}, {_AS_WRITTEN}, {_FROM_ALL_LINES})")
        nested = {
            name: str(kind)
            for name, kind in zip(found.columns, found.types, strict=True)
            if kind.id in _NESTED
        }
        types = ", ".join(
            f"{literals([key])}: {literals([nested.get(key, 'VARCHAR')])}" for key in keys
        )
        cells = ", ".join(f"#{place + 1} c{place}" for place in range(len(keys)))
        query = f"SELECT {cells} FROM read_json({file}, {_AS_WRITTEN}, columns = {{{types}}})"
        typed = frozenset(place for place, key in enumerate(keys) if key in nested)
        return [
            FileTable(
                path.stem, target.name, convert(db, TextRows(query, keys, typed), options, target)
            )
        ]
    except (duckdb.InvalidInputException, duckdb.BinderException) as error:
        cause = re.sub(r'^[\w ]+ Error: | in file ".*?"', "", str(error).partition("\n")[0])
        raise BadFile(f"does not have one JSON object on each line ({cause.strip()})") from None


def _keys(db: duckdb.DuckDBPyConnection, file: str, options: ReadOptions) -> list[str]:
    """As they are written, in the order in which they first come."""
    found = db.execute(f"""
        WITH lines AS (
            SELECT row_number() OVER () line, json_type(json) = 'OBJECT' is_object,
                if(is_object, json_keys(json), ['']) keys
            FROM read_ndjson_objects({file})
        )
        SELECT key, min(line) FILTER (NOT is_object)
        FROM (SELECT *, unnest(keys) AS key, generate_subscripts(keys, 1) place FROM lines)
        GROUP BY key ORDER BY min((line, place)) LIMIT {options.file_columns + 1}
    """).fetchall()
    options.enforce("file_columns", len(found), "its number of keys")
    spellings: dict[str, str] = {}
    for key, other in found:
        if other:
            raise BadFile(f"does not have one JSON object on each line: value {other:,} is none")
        if not key or spellings.setdefault(key.lower(), key) != key:
            raise BadFile(
                f"has the key {key!r}, which is empty or differs from another only in letter case"
            )
    return [key for key, _ in found]
