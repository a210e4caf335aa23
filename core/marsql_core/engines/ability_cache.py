"""What each model was found to do, kept in files so that a new process need not ask again."""

import time
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from marsql_core.contracts.models import Abilities, ModelInfo
from marsql_core.settings.sections import EngineSettings

MOST_AGE_S = 24 * 3600
"""A server can be restarted with other flags under the same address and name."""


@dataclass(frozen=True)
class AbilityCache:
    """A file that cannot be read or written only costs a probe."""

    home: Path
    settings: EngineSettings

    def get(self, model: ModelInfo) -> Abilities | None:
        with suppress(OSError, ValueError):
            if time.time() - (path := self._path(model)).stat().st_mtime < MOST_AGE_S:
                return Abilities.model_validate_json(path.read_bytes())
        return None

    def put(self, model: ModelInfo, abilities: Abilities) -> None:
        with suppress(OSError):
            (path := self._path(model)).parent.mkdir(0o700, parents=True, exist_ok=True)
            path.write_bytes(abilities.model_dump_json().encode())

    def _path(self, model: ModelInfo) -> Path:
        shaping = {"kind", "urls", "extra_body", "device", "dtype"}
        engine = self.settings.model_dump_json(include=shaping)
        key = blake2b(f"{model.name} {model.revision} {engine}".encode(), digest_size=12)
        return self.home / "abilities" / f"{key.hexdigest()}.json"
