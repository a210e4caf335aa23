"""The bases of everything that crosses a port, and the few shapes that all ports share."""

from collections.abc import Iterable
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from marsql_core.contracts.errors import InputError, explain_invalid

T = TypeVar("T")


class Data(BaseModel):
    """Frozen data. Unknown fields are ignored, so an older client reads a newer server."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return self.model_copy(update=changes)


class Request(Data):
    """What a caller sends. Unknown fields are refused, so a typo is never ignored."""

    # Any length rule makes pydantic check that a string is valid Unicode.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, str_min_length=0)

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Build one from a user's arguments; None stands for the default."""
        try:
            return cls(**{name: value for name, value in fields.items() if value is not None})
        except ValidationError as error:
            raise InputError(explain_invalid(error.errors())) from None


class Notice(Data):
    """A warning, a reason or a query's error: a stable code and a message for people."""

    code: str
    message: str


class Page(Data, Generic[T]):
    # Pydantic would look for them wherever `Page[X]` is written, and can fail there.
    model_config = ConfigDict(use_attribute_docstrings=False)

    items: list[T]
    next_cursor: str | None = None


class PageQuery(Request):
    limit: int = Field(50, ge=1, le=200)
    cursor: str | None = Field(None, pattern=r"^[0-9]{1,18}$")
    """The `next_cursor` of the page before."""


class Tokens(Data):
    """What a model read and wrote."""

    prompt_tokens: int = 0
    cached_tokens: int = 0
    """Of the prompt tokens, those that were not computed again, as far as the engine tells."""
    completion_tokens: int = 0

    @staticmethod
    def total(parts: Iterable["Tokens"]) -> "Tokens":
        parts = list(parts)
        return Tokens(
            prompt_tokens=sum(part.prompt_tokens for part in parts),
            cached_tokens=sum(part.cached_tokens for part in parts),
            completion_tokens=sum(part.completion_tokens for part in parts),
        )
