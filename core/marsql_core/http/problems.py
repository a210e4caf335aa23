"""The one place where an error becomes a reply."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from marsql_core.contracts.data import Data
from marsql_core.contracts.errors import (
    InputError,
    MarsqlError,
    Overloaded,
    Unauthorized,
    UnknownDatabase,
    explain_invalid,
)
from marsql_core.http.auth import Caller, caller

log = logging.getLogger(__name__)


class Problem(Data):
    """A refusal, as RFC 9457 describes it, with a stable `code`."""

    title: str
    status: int
    code: str
    detail: str


def as_problem(error: BaseException) -> dict[str, Any]:
    if isinstance(error, UnknownDatabase) and caller.get(Caller()).restricted:
        return UnknownDatabase("There is no such database.").problem()  # and names no others
    if isinstance(error, MarsqlError):
        if error.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            log.warning("%s", error, extra={"fields": {"code": error.code}})
        return error.problem()
    if isinstance(error, RequestValidationError):
        return InputError(explain_invalid(error.errors())).problem()
    if isinstance(error, HTTPException):
        status = HTTPStatus(error.status_code)
        code = status.name.lower()
        return {"title": status.phrase, "status": status, "code": code, "detail": error.detail}
    return MarsqlError("An unexpected error occurred; the service's log has it.").problem()


def problem_reply(error: Exception) -> Response:
    problem = as_problem(error)
    headers = dict(getattr(error, "headers", None) or {})
    if isinstance(error, Overloaded):
        headers["Retry-After"] = str(error.retry_after)
    if isinstance(error, Unauthorized):
        headers["WWW-Authenticate"] = "Bearer"
    # A detail may quote a field's name, which need not be valid Unicode.
    problem["detail"] = problem["detail"].encode(errors="replace").decode()
    return JSONResponse(problem, problem["status"], headers, "application/problem+json")
