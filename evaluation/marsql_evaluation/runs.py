"""The run file: JSON Lines, a header and then a record for each question as it finishes.

Lines are only ever appended, so a kill can damage nothing but the last one. A run that is extended
gets another header, and the last header counts.
"""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO, Literal

from pydantic import Field, ValidationError

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import InputError
from marsql_evaluation.files import replace_file
from marsql_evaluation.records import Record

VERSION = 1
_SIGNATURE = b'{"format":"marsql-run"'


class Header(Data):
    format: Literal["marsql-run"] = "marsql-run"
    version: int = VERSION
    marsql: str = Field(default_factory=lambda: version("marsql"))
    created_at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    questions_file: str
    questions_hash: str
    planned: int
    """The run covers this many questions from the start of the file."""
    oracle_schema: bool = False
    """The model was shown the gold columns, so the run says nothing about real accuracy."""
    memory: bool = False
    """Confirmed answers and notes were used, as they are for users."""
    settings: dict[str, Any]
    """All that can change an answer, each agent's model and revision included."""


@dataclass(frozen=True)
class Run:
    path: Path
    header: Header
    records: list[Record]
    """In the order of the questions."""

    def finished(self) -> list[Record]:
        if len(self.records) < self.header.planned:
            progress = f"{len(self.records):,} of {self.header.planned:,} questions"
            raise InputError(f"{self.path} has only {progress}. Finish it with `marsql eval run`.")
        return self.records


def is_run(path: Path) -> bool:
    with _opened(path, "rb") as file:
        return _is_header(file.readline(2**20))


def read_run(path: Path) -> Run:
    with _opened(path, "rb") as file:
        run, _ = _read(path, file)
    if run is None:
        raise InputError(f"{path} is empty.")
    return run


def write_run(run: Run) -> None:
    replace_file(run.path, _line(run.header) + b"".join(map(_line, run.records)))


class Journal:
    """A run file that is open for more records."""

    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._file = file
        self.earlier, self._end = _read(path, file)

    def append(self, entry: Header | Record) -> None:
        self._file.truncate(self._end)  # drops a line that a kill left unfinished
        self._file.write(line := _line(entry))
        self._file.flush()
        os.fsync(self._file.fileno())
        self._end += len(line)


@contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    with _opened(path, "a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another run is writing to {path}.") from None
        file.seek(0)
        yield Journal(path, file)


@contextmanager
def _opened(path: Path, mode: Literal["rb", "a+b"]) -> Iterator[BinaryIO]:
    try:
        if mode == "a+b":
            path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot use {path}: {error.strerror}.") from None


def _line(entry: Header | Record) -> bytes:
    return entry.model_dump_json(exclude_defaults=isinstance(entry, Record)).encode() + b"\n"


def _is_header(line: bytes) -> bool:
    return line[:64].replace(b" ", b"").startswith(_SIGNATURE)


def _read(path: Path, file: BinaryIO) -> tuple[Run | None, int]:
    """The run, if it has begun, and where its last whole line ends."""
    header, records, end = None, {}, 0
    for number, line in enumerate(file, 1):
        if header is None and not (_is_header(line) or _SIGNATURE.startswith(line)):
            raise InputError(f"{path} is not a run file of marsql's.")
        if not line.endswith(b"\n"):
            break
        end += len(line)
        try:
            if _is_header(line):
                if (found := json.loads(line).get("version", 0)) > VERSION:
                    raise InputError(f"{path} has format version {found}; upgrade marsql.")
                header = Header.model_validate_json(line)
            elif line.strip():
                record = Record.model_validate_json(line)
                records[record.index] = record
        except (ValidationError, ValueError, TypeError):
            raise InputError(f"Line {number} of {path} is damaged. Delete that line.") from None
    ordered = [records[index] for index in sorted(records)]
    return Run(path, header, ordered) if header else None, end
