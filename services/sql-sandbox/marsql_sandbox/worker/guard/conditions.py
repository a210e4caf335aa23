"""A row rule's condition, and how a user's attributes become its values."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Literal, NamedTuple

from marsql_sandbox.worker.wire import QueryFailure

if TYPE_CHECKING:
    from marsql_sandbox.worker.guard.base import Guard

_NUMBER = re.compile(r"-?[0-9]{1,38}(\.[0-9]{1,38})?")

Compared = Literal["number", "text", "unknown"]


class Parameter(NamedTuple):
    """One `:name` in a condition."""

    name: str
    is_list: bool
    """It follows IN."""
    compared_with: Compared = "unknown"

    def written(self, attributes: Mapping[str, object], guard: "Guard") -> str:
        if (given := attributes.get(self.name)) is None:
            raise QueryFailure(
                "refused",
                "missing_attribute",
                f"A row rule needs the attribute {self.name!r}. Give it in the key's "
                "`attributes`, in the request's `user`, or with --attribute.",
            )
        if not isinstance(given, list):
            return self._literal(given, guard)
        if not self.is_list:
            raise self._unfit("one value, and not a list")
        return ", ".join(self._literal(each, guard) for each in given) or "NULL"

    def _literal(self, value: object, guard: "Guard") -> str:
        """Of the column's own type. To MySQL, `7` equals `'7 OR 1=1'`, and `0` equals any word."""
        text = format(Decimal(repr(value)), "f") if isinstance(value, float) else str(value)
        if isinstance(value, bool):
            if self.compared_with != "text":
                return text.upper()
            text = text.lower()
        is_number = not isinstance(value, str) and not guard.converts_strings
        if self.compared_with == "number" or (self.compared_with == "unknown" and is_number):
            if not _NUMBER.fullmatch(text):
                raise self._unfit("a number")
            return f"({text})" if text.startswith("-") else text  # or `-:n` would open a comment
        return guard.dialect.string(text)

    def _unfit(self, wanted: str) -> QueryFailure:
        message = f"A row rule needs the attribute {self.name!r} to be {wanted}."
        return QueryFailure("refused", "invalid_attribute", message)


class RowCondition(NamedTuple):
    pieces: tuple[str | Parameter, ...]

    @property
    def names(self) -> set[str]:
        return {piece.name for piece in self.pieces if isinstance(piece, Parameter)}

    def written(self, attributes: Mapping[str, object], guard: "Guard") -> str:
        return " ".join(
            piece if isinstance(piece, str) else piece.written(attributes, guard)
            for piece in self.pieces
        )
