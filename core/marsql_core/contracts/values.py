"""Looking up how a database spells what a question mentions."""

from pydantic import Field

from marsql_core.contracts.data import Data, Request
from marsql_core.contracts.users import User


class ValueSearch(Request):
    database: str
    text: str
    """A question with its evidence."""
    most: int = Field(32, ge=1, le=1000)
    user: User | None = None


class ExampleRequest(Request):
    """For the example values of tables under row rules, which differ from user to user."""

    database: str
    tables: list[str]
    user: User | None = None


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
