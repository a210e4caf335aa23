"""Who is calling: what the key may do, and whose history it reaches."""

import json
from typing import Annotated, get_args

from fastapi import Depends, FastAPI
from pydantic import Field

from marsql_core.contracts.data import Data, Request
from marsql_core.contracts.errors import InputError
from marsql_core.contracts.users import USER_ID, Attribute, User
from marsql_core.http.auth import caller
from marsql_core.settings.sections import Action, Budget
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.store.owners import OPERATOR, Owner


class Whose(Request):
    """For a key that may `act_for`."""

    user: str | None = Field(None, pattern=USER_ID)
    attributes: str | None = None
    """A JSON object. Only what the user was told under these attributes is reached."""

    def as_user(self) -> User | None:
        if not (self.user or self.attributes):
            return None
        try:
            attributes = json.loads(self.attributes or "{}")
        except (ValueError, RecursionError):
            raise InputError("`attributes` is a JSON object.") from None
        return User.checked(id=self.user or "", attributes=attributes)


def _named_user(user: str | None = None, attributes: str | None = None) -> User | None:
    return Whose.checked(user=user, attributes=attributes).as_user()


NamedUser = Annotated[User | None, Depends(_named_user)]


class Me(Data):
    key: str | None
    """Its id. Null on a server with no keys."""
    can: list[Action]
    databases: list[str] | None
    """Null for all."""
    attributes: dict[str, Attribute]
    budget: dict[str, int]
    history: bool
    """The server keeps answers, feedback and jobs."""
    audit: bool


def owner_who_may(*actions: Action, database: str | None = None, user: User | None = None) -> Owner:
    """With no key, history is that of `api_key`, so it stays in sight once one is set."""
    who = caller.get()
    who.require(*actions, database=database)
    owner = OPERATOR
    if who.id and (key := who.key):
        owner = Owner(who.id, key.databases, budget=key, curates="curate" in key.can)
    return owner.acting_for(who.acting_for(user))


def add_caller_route(app: FastAPI, pipeline: Orchestrator) -> None:
    @app.get("/v1/me")
    async def me() -> Me:
        """What the key may do, and what the server keeps."""
        key = caller.get().key
        return Me(
            key=caller.get().id,
            can=key.can if key else list(get_args(Action)),
            databases=key.databases if key else None,
            attributes=key.attributes if key else {},
            budget=key.model_dump(include=set(Budget.model_fields), exclude_none=True)
            if key
            else {},
            history=pipeline.keeps_history,
            audit=pipeline.ledger.is_auditing,
        )
