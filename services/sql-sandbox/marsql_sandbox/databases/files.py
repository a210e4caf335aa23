"""Noticing when a database's file changes."""

import stat
from contextlib import suppress
from pathlib import Path

from marsql_sandbox.worker.wire import Unreadable

FileStamp = tuple[int, int, int]


def stamp(path: Path) -> FileStamp:
    """Differs once the file was written or replaced."""
    try:
        found = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        raise Unreadable(f"{path} does not exist") from None
    except OSError as error:
        raise Unreadable(f"{path} cannot be read ({error.strerror})") from None
    if not stat.S_ISREG(found.st_mode):
        what = "a folder" if stat.S_ISDIR(found.st_mode) else "a pipe or a device"
        raise Unreadable(f"{path} is {what}, not a database file")
    return found.st_ino, found.st_size, found.st_mtime_ns


def log_stamp(log: Path) -> FileStamp | None:
    """The stamp of a write-ahead log, if it holds anything."""
    try:
        found = log.stat()
    except FileNotFoundError:
        return None
    return (found.st_ino, found.st_size, found.st_mtime_ns) if found.st_size else None


def has_changed(path: Path, since: FileStamp) -> bool:
    with suppress(Unreadable):
        return stamp(path) != since
    return True
