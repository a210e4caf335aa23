"""What a check finds, and how one is run."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from marsql_core.contracts.errors import DeadlineExceeded, MarsqlError

CHECK_S = 120.0


@dataclass(frozen=True)
class Caution:
    """marsql works in spite of this, but less well."""

    message: str


Check = AsyncIterator[str | Caution | MarsqlError]
"""Yields what is well, doubtful or wrong, and raises an error that leaves nothing more to try."""


@dataclass(frozen=True)
class Finding:
    subject: str
    outcome: str | Caution | MarsqlError

    @property
    def status(self) -> Literal["ok", "warning", "failure"]:
        if isinstance(self.outcome, MarsqlError):
            return "failure"
        return "warning" if isinstance(self.outcome, Caution) else "ok"

    @property
    def message(self) -> str:
        return self.outcome.message if isinstance(self.outcome, Caution) else str(self.outcome)


async def run(subject: str, check: Check) -> list[Finding]:
    findings = []
    try:
        async with asyncio.timeout(CHECK_S):
            async for outcome in check:
                findings.append(Finding(subject, outcome))
    except MarsqlError as error:
        findings.append(Finding(subject, error))
    except TimeoutError:
        late = f"No answer came within {CHECK_S:g} s. See whether it is hung or overloaded."
        findings.append(Finding(subject, DeadlineExceeded(late)))
    return findings


@contextmanager
def advising(kind: type[MarsqlError], fix: str) -> Iterator[None]:
    """Add a fix to errors that give only their cause."""
    try:
        yield
    except kind as error:
        raise type(error)(f"{str(error).rstrip('.?')}. {fix}") from None
