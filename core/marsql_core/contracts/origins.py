"""Which database a name stands for. The sandbox knows, and the store keeps it with each answer."""

from typing import Protocol

from marsql_core.contracts.data import Data, Request


class Origin(Data):
    """Two databases of one name are the same if they are in one place, or both are `named`."""

    location: str | None = None
    """A URL with no user, password or options. None matches every database of the name."""
    named: bool = False
    """The user gave it its name, which then follows it to any location."""


ANYWHERE = Origin()


class OriginQuery(Request):
    database: str


class Origins(Protocol):
    async def origin(self, database: str) -> Origin:
        """`ANYWHERE` for a name that is not served."""
