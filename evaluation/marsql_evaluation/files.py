"""Writing an output file whole or not at all."""

import os
from pathlib import Path

from marsql_core.contracts.errors import InputError


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        if draft.exists():
            draft.unlink()
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
