"""What a curator sees of confirmed queries and of questions that went wrong, and may change."""

from typing import Annotated, Literal, Protocol

from pydantic import Field, StringConstraints

from marsql_core.contracts.answers import Author
from marsql_core.contracts.data import Data, Notice, Page, PageQuery, Request
from marsql_core.contracts.users import Attribute

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class ConfirmationQuery(PageQuery):
    database: str | None = None
    q: str = Field("", max_length=200)
    """Words that must each be in the question, evidence, query, note or author."""


class Confirmation(Data):
    """A question with the query that someone called right for it."""

    id: str
    """That of the Answer that it was made on."""
    database: str
    question: str
    evidence: str
    sql: str
    note: str | None
    confirmed_by: Author
    edited_by: Author | None
    """The curator who last changed it."""
    tenant: dict[str, Attribute]
    """The attributes of those whom it serves. If empty, it serves those who have none."""
    shared: bool
    """It serves all other tenants too."""
    status: Literal["in_use", "replaced", "withdrawn", "follow_up"]
    """A later confirmation replaces it, and calling its query wrong withdraws it. A follow-up
    means nothing outside its conversation, until it is given a `question` that stands alone.
    """
    runs: bool | None = None
    """Whether its query still runs. Null if the database could not tell in time."""
    error: Notice | None = None


class ConfirmationEdit(Request):
    """What is left out stays as it is."""

    question: Text | None = None
    evidence: str | None = None
    sql: Text | None = None
    note: str | None = Field(None, max_length=1000)
    shared: bool | None = None


class MissQuery(Request):
    database: str | None = None
    limit: int = Field(50, ge=1, le=200)


class MissedQuestion(Data):
    """A question that was marked wrong or had no answer. The details are of the last time."""

    id: str
    """That of the Answer. To give the right query, edit the confirmation of this id."""
    database: str
    question: str
    evidence: str
    sql: str | None
    note: str | None
    asked_by: Author
    tenant: dict[str, Attribute]
    wrong: int
    unanswered: int
    confirmed: bool
    """A confirmation now serves whoever asked."""


class Curator(Protocol):
    async def confirmations(self, query: ConfirmationQuery) -> Page[Confirmation]: ...

    async def edit(self, confirmation_id: str, edit: ConfirmationEdit) -> Confirmation: ...

    async def remove(self, confirmation_id: str) -> None: ...

    async def misses(self, query: MissQuery) -> Page[MissedQuestion]: ...
