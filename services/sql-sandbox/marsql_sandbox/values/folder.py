"""The folder of index files, which other processes may be using too."""

import logging
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

DAY_S = 86_400
UNUSED_S = 30 * DAY_S
DRAFT = "draft-"

log = logging.getLogger(__name__)


class IndexFolder:
    """In the home folder while that can be written to; otherwise in one that ends with us."""

    def __init__(self, home: Path | None) -> None:
        self._cache = home.absolute() / "values" if home else None
        self._temporary: tempfile.TemporaryDirectory[str] | None = None
        self._swept = False

    @property
    def lasting(self) -> bool:
        return self._cache is not None

    def path(self, database: str, version: str) -> Path:
        return self._folder() / f"{database}-{version}.sqlite"

    def copies(self) -> Path:
        """For the tables that are read from data files."""
        if self._cache:
            try:
                (folder := self._cache.with_name("files")).mkdir(0o700, parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=folder).close()
            except OSError as error:
                self.give_up_cache(error)
            else:
                return folder
        return self._folder() / "files"

    def draft(self) -> tempfile.TemporaryDirectory[str]:
        """A private folder, from which a finished file can be moved in at one stroke."""
        self._folder().mkdir(0o700, parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory("", DRAFT, self._folder(), ignore_cleanup_errors=True)

    def clear(self, database: str, but: Path | None = None) -> None:
        """Remove a database's other versions, which may hold what is hidden by now."""
        if self._cache is None:
            return
        with suppress(OSError):
            for file in set(self._cache.glob(f"{database}-*.sqlite")) - {but}:
                file.unlink(missing_ok=True)
            if not self._swept:
                self._swept = True
                _sweep(self._cache)

    def give_up_cache(self, cause: OSError) -> None:
        if self._cache:
            log.warning("Value indexes will not be cached in %s: %s", self._cache, cause)
        self._cache = None

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()

    def _folder(self) -> Path:
        if self._cache:
            return self._cache
        if self._temporary is None:
            self._temporary = tempfile.TemporaryDirectory("", "marsql-", ignore_cleanup_errors=True)
        return Path(self._temporary.name)


def _sweep(folder: Path) -> None:
    """Remove the drafts of processes that died, and the files of databases no longer asked."""
    for entry in folder.iterdir():
        with suppress(OSError):
            age_s = time.time() - entry.stat().st_mtime
            if entry.name.startswith(DRAFT) and age_s > DAY_S:
                shutil.rmtree(entry)
            elif entry.suffix == ".sqlite" and age_s > UNUSED_S:
                entry.unlink()
