"""Who is calling: what the key may do, and whose history it reaches."""

from typing import Annotated, get_args

from fastapi import FastAPI, Query

from marsql_core.contracts.data import Data
from marsql_core.contracts.users import USER_ID, Attribute, User
from marsql_core.http.auth import caller
from marsql_core.settings.sections import Action, Budget
from marsql_orchestrator.orchestrator import Orchestrator
from marsql_orchestrator.store.owners import OPERATOR, Owner

UserId = Annotated[
    str | None, Query(pattern=USER_ID, description="The user that a key with `act_for` acts for.")
]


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


def owner_who_may(
    *actions: Action, database: str | None = None, user: User | str | None = None
) -> Owner:
    """With no key, history is that of `api_key`, so it stays in sight once one is set."""
    who = caller.get()
    who.require(*actions, database=database)
    owner = OPERATOR
    if who.id and (key := who.key):
        owner = Owner(who.id, key.databases, budget=key, curates="curate" in key.can)
    if isinstance(user, User):  # which `Caller.permitted` has checked
        return owner.acting_for(user)
    return owner.acting_for(who.acting_for(User(id=user) if user else None))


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
