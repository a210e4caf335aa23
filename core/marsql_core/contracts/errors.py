"""One exception tree. Each class knows its problem code, HTTP status and exit status."""

from collections.abc import Iterable, Iterator, Mapping
from http import HTTPStatus
from typing import Any, ClassVar


class MarsqlError(Exception):
    """The root of every error that marsql raises. The message gives the cause and the fix."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500
    exit_status: ClassVar[int] = 3

    def problem(self) -> dict[str, Any]:
        """This error as an RFC 9457 problem object."""
        title = HTTPStatus(self.status).phrase
        return {"title": title, "status": self.status, "code": self.code, "detail": str(self)}


class InputError(MarsqlError):
    """The caller must change something; trying again will not help."""

    code = "invalid_request"
    status = 422
    exit_status = 2


class SettingsError(InputError):
    code = "invalid_settings"


class BrokenPlugin(SettingsError):
    code = "broken_plugin"


class Unauthorized(InputError):
    code = "unauthorized"
    status = 401


class Forbidden(InputError):
    code = "forbidden"
    status = 403


class UnknownDatabase(InputError):
    code = "unknown_database"
    status = 404


class UnknownAnswer(InputError):
    code = "unknown_answer"
    status = 404


class UnknownConfirmation(InputError):
    code = "unknown_confirmation"
    status = 404


class UnknownJob(InputError):
    code = "unknown_job"
    status = 404


class JobCancelled(InputError):
    """The job that a request was waiting for was cancelled."""

    code = "job_cancelled"
    status = 409


class IdempotencyConflict(InputError):
    code = "idempotency_conflict"


class InvalidCorrection(InputError):
    """A query that does not run is not learned."""

    code = "invalid_correction"


class InvalidDatabase(InputError):
    """A database was named that is missing, or is no database."""

    code = "invalid_database"


class LimitExceeded(InputError):
    code = "limit_exceeded"


class BodyTooLarge(LimitExceeded):
    code = "body_too_large"
    status = 413


class ContextFull(InputError):
    """The prompt does not fit the model's context. A prompt is never cut to make it fit."""

    code = "context_full"


class Unavailable(MarsqlError):
    """Something that marsql depends on is down; the same request may succeed later."""

    code = "service_unavailable"
    status = 503


class EngineUnavailable(Unavailable):
    code = "engine_unavailable"


class ModelUnavailable(EngineUnavailable):
    """The model cannot be downloaded or loaded, or the server does not serve it."""

    code = "model_unavailable"


class DatabaseUnavailable(Unavailable):
    code = "database_unavailable"


class StoreUnavailable(Unavailable):
    code = "store_unavailable"


class StoreTooNew(StoreUnavailable):
    code = "store_too_new"


class JobLost(Unavailable):
    code = "job_lost"


class Overloaded(Unavailable):
    code = "overloaded"
    status = 429

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class RateLimited(Overloaded):
    code = "rate_limited"


class BudgetExceeded(Overloaded):
    code = "budget_exceeded"


class DeadlineExceeded(Unavailable):
    code = "deadline_exceeded"
    status = 504


def error_classes(root: type[MarsqlError] = MarsqlError) -> Iterator[type[MarsqlError]]:
    yield root
    for child in root.__subclasses__():
        yield from error_classes(child)


def from_problem(problem: Mapping[str, Any]) -> MarsqlError:
    """The exception that a problem object stands for, so that errors cross HTTP unchanged."""
    fallback = InputError if problem.get("status", 500) < 500 else Unavailable
    return error_for(problem.get("code"), problem.get("detail") or problem.get("title"), fallback)


def error_for(
    code: object, message: object, fallback: type[MarsqlError] = Unavailable
) -> MarsqlError:
    return next((cls for cls in error_classes() if cls.code == code), fallback)(message)


def explain_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """Pydantic's findings on one line, without the offending values, which may be secrets."""

    def line(error: Mapping[str, Any]) -> str:
        place = ".".join(str(part) for part in error["loc"] if part != "body")
        unknown = error["type"] == "extra_forbidden"
        message = "unknown name" if unknown else error["msg"].removeprefix("Value error, ")
        return f"{place}: {message}" if place else message

    return "; ".join(map(line, errors))
