"""From a file to its text, or to its rows if it is JSON, JSON Lines or Parquet."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from marsql_core.contracts.errors import InputError

# A comment or a code fence may come first, so that it is reported as what breaks the JSON.
_JSON_START = re.compile(r'\s*((//|#|```).*\n\s*)?(\{|\[\s*[\[\]{"])')
_LIST_KEYS = ("questions", "examples", "data", "items", "rows")


@dataclass(frozen=True)
class Row:
    place: str
    """Where a message points, such as `Line 3 of questions.csv`."""
    cells: Sequence[tuple[str, Any]]
    """Pairs, because a spreadsheet can have two columns of one name."""


def read_text(path: Path) -> str:
    """The file's text, with every line end as `\\n`."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise _unreadable(path, error) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of {path} is not UTF-8 text. "
            "Save the file as UTF-8; a spreadsheet calls that CSV UTF-8."
        ) from None


def is_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def parse_json(text: str, place: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(f"{place} is not valid JSON: {error}. Correct it there.") from None


def json_rows(path: Path, text: str) -> list[Row]:
    """The objects of a JSON list, bare or under a key such as `questions`, or of JSON Lines."""
    if _is_json_lines(text):
        lines = enumerate(text.split("\n"), 1)
        placed = [(f"Line {number} of {path}", line) for number, line in lines if line.strip()]
        return [_row(place, parse_json(line, place)) for place, line in placed]
    items = parse_json(text, str(path))
    if isinstance(items, dict):
        items = next((items[key] for key in _LIST_KEYS if type(items.get(key)) is list), [items])
    return [_row(f"Item {number} of {path}", item) for number, item in enumerate(items, 1)]


def is_parquet(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) == b"PAR1"
    except OSError as error:
        raise _unreadable(path, error) from None


def parquet_rows(path: Path, without: Collection[str] = ()) -> list[Row]:
    import pyarrow as pa  # slow to import, and most files do without it
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            columns = [name for name in file.schema_arrow.names if name not in without]
            items = file.read(columns).to_pylist()
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path} is a damaged Parquet file; copy it again. {error}") from None
    return [_row(f"Row {number} of {path}", item) for number, item in enumerate(items, 1)]


def _is_json_lines(text: str) -> bool:
    first, _, rest = text.strip().partition("\n")
    return first.startswith("{") and first.rstrip().endswith("}") and rest.lstrip().startswith("{")


def _row(place: str, item: Any) -> Row:
    if not isinstance(item, dict):
        raise InputError(f'{place} is not an object. Write it as {{"question": ..., "sql": ...}}.')
    return Row(place, list(item.items()))


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {path}: {error.strerror}. Check the path.")
