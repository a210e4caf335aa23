"""A stand-in for your application's own sign-in. It asks for no password: do not deploy it."""

import secrets
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Cookie, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

import marsql

TENANTS = {"sales@north.example": 1, "support@north.example": 1, "sales@south.example": 2}
"""Each account, and the tenant that it belongs to."""

routes = APIRouter()
_accounts: dict[str, str] = {}
"""By the token of their session."""


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await request.body()).decode(errors="replace")))


def _signed_in(session: Annotated[str, Cookie()] = "") -> marsql.User:
    """The tenant comes from the session, and never from anything that the browser can choose."""
    if (account := _accounts.get(session)) is None:
        raise HTTPException(303, headers={"Location": "/sign-in"})
    return marsql.User(id=account, attributes={"tenant": TENANTS[account]})


Form = Annotated[dict[str, str], Depends(_form)]
SignedIn = Annotated[marsql.User, Depends(_signed_in)]


@routes.post("/sign-in")
def sign_in(form: Form) -> Response:
    if form.get("account") not in TENANTS:
        raise HTTPException(403, "There is no such account.")
    _accounts[session := secrets.token_urlsafe()] = form["account"]
    reply = RedirectResponse("/", 303)
    reply.set_cookie("session", session, httponly=True, samesite="strict")
    return reply


@routes.post("/sign-out")
def sign_out(session: Annotated[str, Cookie()] = "") -> Response:
    _accounts.pop(session, None)
    return RedirectResponse("/sign-in", 303)
