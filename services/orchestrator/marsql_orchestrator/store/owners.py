"""Whose a stored row is, and whom it serves."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import sqlalchemy as sa

from marsql_core.contracts.origins import Origin
from marsql_core.contracts.users import Attribute, User
from marsql_core.settings.sections import Budget

NO_BUDGET = Budget()


@dataclass(frozen=True)
class Owner:
    """A key, and the user that it acts for."""

    id: str = "default"
    databases: Collection[str] | None = None
    """Those that it may still see; None for all."""
    user: str = ""
    values: Mapping[str, Attribute] = field(default_factory=dict)
    """The attributes, as they were given."""
    budget: Budget = NO_BUDGET
    curates: bool = True

    def acting_for(self, user: User | None) -> Self:
        return replace(self, user=user.id, values=user.attributes) if user else self

    @property
    def attributes(self) -> str:
        """In one spelling, in which 7 and "7" are the same."""
        return User(id="", attributes=dict(self.values)).tenant()

    @property
    def columns(self) -> dict[str, str]:
        return {"owner": self.id, "user_id": self.user, "attributes": self.attributes}

    @property
    def is_restricted(self) -> bool:
        return self.databases is not None or bool(self.attributes)

    def owns(self, rows: sa.Table) -> sa.ColumnElement[bool]:
        return (rows.c.owner == self.id) & (rows.c.user_id == self.user) & self.reaches(rows)

    def reaches(self, rows: sa.Table) -> sa.ColumnElement[bool]:
        """Rows on its databases, that were written under all of its attributes.

        So a key that is moved to another tenant loses sight of what it was told before.
        """
        held = [
            json.dumps({name: value}, ensure_ascii=False)[1:-1]
            for name, value in decoded(self.attributes).items()
        ]
        # SQLite's LIKE ignores letter case, and the two databases share no other search in text.
        tests = [sa.func.replace(rows.c.attributes, each, "") != rows.c.attributes for each in held]
        if self.databases is not None:
            tests.append(rows.c.database.in_(self.databases))
        return sa.and_(sa.true(), *tests)


OPERATOR = Owner()
"""Whoever runs a command or calls `connect`, and every caller of a server with no keys."""


class Audience(Origin):
    """Those who share a memory: the users of one tenant, on one database."""

    tenant: str = ""
    """As `User.tenant` writes it."""


NO_TENANT = Audience()


def decoded(attributes: str) -> dict[str, Any]:
    return json.loads(attributes) if attributes else {}


def same_place(rows: sa.FromClause, reader: Origin | sa.Table) -> sa.ColumnElement[bool]:
    """Whether rows under a database's name are about the database at an Origin, or at a row's."""
    location, named = (
        (sa.literal(reader.location, sa.Text), sa.literal(reader.named))
        if isinstance(reader, Origin)
        else (reader.c.location, reader.c.named)
    )
    return sa.or_(
        rows.c.location.is_(None),
        location.is_(None),
        rows.c.location == location,
        rows.c.named & named,
    )


def same_tenant(rows: sa.FromClause, reader: Audience | sa.Table) -> sa.ColumnElement[bool]:
    return rows.c.tenant == (reader.tenant if isinstance(reader, Audience) else reader.c.tenant)
