"""A question that outlasts its request: one that is polled, or has an idempotency key."""

import re
from datetime import datetime
from typing import Literal

from marsql_core.contracts.answers import Answer
from marsql_core.contracts.data import Data, Notice
from marsql_core.contracts.errors import InputError

IDEMPOTENCY_HEADER = "Idempotency-Key"
JobStatus = Literal["running", "succeeded", "failed", "cancelled"]


class QuestionJob(Data):
    """Once its `status` is not `running`, it never changes again."""

    id: str
    """Also that of its Answer."""
    status: JobStatus
    created_at: datetime
    answer: Answer | None = None
    """If it succeeded. That includes an Answer whose own status is `no_answer`."""
    error: Notice | None = None
    """If it failed or was cancelled: the code and message of the problem."""


def checked_idempotency_key(key: object) -> str:
    if not isinstance(key, str) or not re.fullmatch(r"[!-~]{1,255}", key):
        raise InputError(
            "An idempotency key is 1 to 255 printable ASCII characters with no spaces, such as "
            "a UUID."
        )
    return key
