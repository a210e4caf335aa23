"""The sample database: a small, invented bookshop."""

import sqlite3
from contextlib import closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

QUESTION = "How many books are there?"


def create_sample(folder: Path) -> Path:
    """Write `bookshop.sqlite` in the folder, unless it is there."""
    path = folder / "bookshop.sqlite"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as scratch:
            draft = Path(scratch) / path.name
            with closing(sqlite3.connect(draft)) as database:
                database.executescript((files("marsql") / "sample.sql").read_text("utf-8"))
            draft.replace(path)
    return path
