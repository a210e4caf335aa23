"""A shop's back office, where each tenant's staff ask about their own customers and orders."""

import os
import uuid
from pathlib import Path
from typing import Any

import jinja2
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from sign_in import TENANTS, Form, SignedIn, routes

import marsql

HERE = Path(__file__).parent
PAGE = jinja2.Template((HERE / "page.html").read_text(), autoescape=True)

shop = marsql.Client(
    os.environ.get("SHOP_MARSQL_URL", "http://127.0.0.1:8400"),
    database="shop",
    api_key=(HERE / "app.key").read_text(),
)
app = FastAPI(openapi_url=None)
app.include_router(routes)


def page(status: int = 200, **shown: Any) -> Response:
    return HTMLResponse(PAGE.render(shown), status)


@app.get("/sign-in")
def accounts() -> Response:
    return page(accounts=TENANTS)


@app.get("/")
async def home(user: SignedIn, answer: str | None = None) -> Response:
    """marsql keeps each user's history, so this application stores nothing."""
    history = await shop.answers_async(user=user, limit=10)
    chosen = await shop.answer_async(answer, user=user) if answer else None
    return page(user=user, history=history.items, answer=chosen, form_id=uuid.uuid4())


@app.post("/ask")
async def ask(user: SignedIn, form: Form) -> Response:
    """A form that is sent twice has one id, so its question is answered once."""
    question, form_id = form.get("question", ""), form.get("form_id")
    answer = await shop.ask_async(question, user=user, idempotency_key=form_id)
    return RedirectResponse(f"/?answer={answer.id}", 303)


@app.post("/answers/{answer}/confirm")
async def confirm(user: SignedIn, answer: str) -> Response:
    """From now on, the same question of anyone in this tenant is answered from memory."""
    await shop.feedback_async(answer, correct=True, user=user)
    return RedirectResponse(f"/?answer={answer}", 303)


@app.exception_handler(marsql.MarsqlError)
def refused(_: Request, error: marsql.MarsqlError) -> Response:
    """An outage's message names hosts and settings, which are not for a tenant to read."""
    is_input = isinstance(error, marsql.InputError)
    return page(error.status, error=error if is_input else f"Try again later ({error.code}).")
