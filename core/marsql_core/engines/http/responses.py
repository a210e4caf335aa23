"""What a server sent back, and what it means when that is a refusal."""

import json
import re
from dataclasses import dataclass
from typing import Any, TypeVar

from marsql_core.data import Data
from marsql_core.errors import ContextFull, EngineUnavailable, MarsqlError

D = TypeVar("D", bound=Data)

_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|maximum (model|prompt) length|max_model_len"
    r"|(prompt|input) is too long|input token count|too many (input )?tokens",
    re.IGNORECASE,
)
_NO_SUCH_MODEL = re.compile(
    r"\bmodel\b.*\b(not found|not exist)|(invalid|unknown|not a valid|no such) model",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Response:
    server: str
    status: int
    text: str

    def __str__(self) -> str:
        said = " ".join(self.complaint.split())[:400].rstrip(".")
        return f"{self.server} answered HTTP {self.status}{': ' if said else ''}{said}."

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def complaint(self) -> str:
        """The server's own words, out of whichever envelope it puts them in."""
        try:
            said: Any = json.loads(self.text)
        except ValueError:
            return self.text
        for key in ("error", "detail", "message"):
            if isinstance(said, dict):
                said = said.get(key) or said
        return said if isinstance(said, str) else self.text

    @property
    def overflowed(self) -> bool:
        return self.status in (400, 413, 422) and bool(_OVERFLOW.search(self.text))

    @property
    def lacks_model(self) -> bool:
        return self.status in (400, 404) and bool(_NO_SUCH_MODEL.search(self.complaint))

    def read(self, shape: type[D]) -> D:
        if not self.ok:
            raise self.error()
        try:
            return shape.model_validate(json.loads(self.text))
        except ValueError:
            raise EngineUnavailable(
                f"{self.server} does not answer as an OpenAI-compatible server does. "
                "Check the engine's `urls`."
            ) from None

    def error(self) -> MarsqlError:
        if self.overflowed:
            return ContextFull(f"The prompt does not fit the model's context. {self}")
        if self.status in (401, 403):
            return EngineUnavailable(f"{self} Check the engine's `api_key`.")
        if "continue_final_message" in self.text or "add_generation_prompt" in self.text:
            return EngineUnavailable(f"{self} It cannot continue a message: use the `chat` style.")
        setting = "extra_body" if self.status in (400, 422) else "urls"
        return EngineUnavailable(f"{self} Check the engine's `{setting}`.")
