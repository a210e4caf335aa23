"""Why a question is not trained on."""

from typing import Literal

from marsql_core.contracts.data import Data

Reason = Literal[
    "no_database",
    "no_gold",
    "gold_failed",
    "gold_empty",
    "gold_unread",
    "not_grounded",
    "too_long",
    "no_example",
]


class Unusable(Exception):
    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Dropped(Data):
    number: int
    """The question's place in its file, from 1."""
    database: str
    question: str
    reason: Reason
    message: str
