"""A data file's tables as Parquet, made once for each state of the file, for every process."""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path

from marsql_sandbox.databases.data_files.tables import FileTable, ReadOptions, Remark
from marsql_sandbox.databases.files import FileStamp, stamp
from marsql_sandbox.worker.wire import Locked

FORMAT = 1
"""Raise it whenever a file would be read differently."""
UNUSED_S = 30 * 86_400

Read = Callable[[Path], list[FileTable]]
"""Writes the tables into the folder that it is given."""


def cached(
    cache: Path, path: Path, state: FileStamp, options: ReadOptions, read: Read
) -> list[FileTable]:
    home = cache / _digest(os.path.realpath(path), path.name, options)
    folder = home / _digest(FORMAT, state)
    for each in cache, home:
        each.mkdir(0o700, parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # the others wait for whoever is loading
        if not folder.exists():
            _load(path, state, folder, read)
        listed = json.loads((folder / "tables.json").read_bytes())
    return [
        FileTable(name, str(folder / parquet), [Remark(*remark) for remark in remarks])
        for name, parquet, remarks in listed
    ]


def sweep(cache: Path) -> None:
    """Remove the copies of files that no one has opened for a month."""
    for lock in cache.glob("*/lock"):
        with suppress(OSError):
            if time.time() - lock.stat().st_mtime > UNUSED_S:
                shutil.rmtree(lock.parent)


def _load(path: Path, state: FileStamp, folder: Path, read: Read) -> None:
    for older in folder.parent.glob("*/"):
        shutil.rmtree(older)
    (draft := folder.with_name("draft")).mkdir()
    try:
        try:
            tables = read(draft)
        finally:
            if stamp(path) != state:
                raise Locked(f"{path} is being written")
        for spare in set(draft.iterdir()) - {draft / table.parquet for table in tables}:
            spare.unlink()
        (draft / "tables.json").write_text(json.dumps(tables))
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=12).hexdigest()
