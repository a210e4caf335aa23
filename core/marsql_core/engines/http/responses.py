"""What a server sent back, and what it means when that is a refusal."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import ContextFull, EngineUnavailable, MarsqlError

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
_OUT_OF_TOKENS = re.compile(
    r"output limit was reached|max_\w*tokens\W+integer below minimum", re.IGNORECASE
)


@dataclass(frozen=True, slots=True)
class Response:
    server: str
    status: int
    text: str

    @classmethod
    def of(cls, server: str, status: int, text: str) -> Self:
        try:
            said = json.loads(text)
        except ValueError:
            return cls(server, status, text)
        # OpenRouter has sent its 200 before a provider fails, and gives the real status inside.
        match said:
            case {"error": {**error}} | {"choices": [{"error": {**error}}, *_]} if status == 200:
                code = error.get("code")
                status, said = code if isinstance(code, int) and 400 <= code < 600 else 502, error
            case {"choices": [{"finish_reason": "error"}, *_]} if status == 200:
                status, said = 502, {"message": "The provider failed while it generated"}
        # JSON can carry a lone surrogate, which nothing that we write can.
        text = json.dumps(said, ensure_ascii=False).encode(errors="replace").decode()
        return cls(server, status, text)

    def __str__(self) -> str:
        said = " ".join(self.error_message.split())[:400].rstrip(".")
        return f"{self.server} answered HTTP {self.status}{': ' if said else ''}{said}."

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def error_message(self) -> str:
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
    def out_of_tokens(self) -> bool:
        """OpenAI refuses a call whose limit leaves a reasoning model no room for any answer."""
        return self.status == 400 and bool(_OUT_OF_TOKENS.search(self.error_message))

    @property
    def lacks_model(self) -> bool:
        return self.status in (400, 404) and bool(_NO_SUCH_MODEL.search(self.error_message))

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
        if re.search(r"\btool(s|_choice)\b", self.error_message):
            return EngineUnavailable(f"{self} It cannot call tools: use the `chat` style.")
        setting = "extra_body" if self.status in (400, 422) else "urls"
        return EngineUnavailable(f"{self} Check the engine's `{setting}`.")
