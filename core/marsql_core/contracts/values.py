"""Looking up how a database spells what a question mentions."""

from pydantic import Field

from marsql_core.contracts.data import Data, Request


class ValueSearch(Request):
    database: str
    text: str
    """A question with its evidence."""
    most: int = Field(32, ge=1, le=1000)


class StoredValue(Data):
    table: str
    column: str
    value: str
    """As the database stores it."""
    mention: str
    """The words of the text that it matches."""
    score: float
    """1 for the whole value, apart from letter case and accents; less for a guess or a doubt."""


class FoundValues(Data):
    values: list[StoredValue] = []
    """Best first."""
    building: bool = False
    """The index is not complete yet, so a value may be missing."""
