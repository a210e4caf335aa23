"""The servers of one model, and the order in which a call tries them."""

import hashlib
import logging
import random
import time
from collections.abc import Sequence

import httpx

from marsql_core.http.connections import under

TELLING_CALLS = 16
UNTRIED_S = 60.0

log = logging.getLogger(__name__)


class Replica:
    def __init__(self, url: str) -> None:
        given = httpx.URL(url)
        self._base = given.copy_with(path=given.path.rstrip("/") or "/v1")
        self._resting_until = 0.0
        self.generated_at = 0.0
        self._calls, self._slowest_s = 0, 0.0
        self._trouble: str | None = None
        self.waiting = 0
        """How many calls are under way."""
        self.frozen = False
        """It gave no response at all."""
        self.stalled_since: float | None = None
        """It gave no token when asked for one, as a server that is only busy may not."""
        # A password or a query may be a secret, and the name goes into errors.
        self.name = str(self._base.copy_with(userinfo=b"", query=None))

    def url(self, route: str) -> httpx.URL:
        return under(self._base, f"/{route}")

    @property
    def hung(self) -> bool:
        """It rests until it generates again, since finding that out with a real call is slow."""
        return self.frozen or self.stalled_since is not None

    @property
    def down(self) -> bool:
        """It is hung, and the calls that it is working on cannot be the reason."""
        if self.frozen or self.stalled_since is None:
            return self.frozen
        return not self.waiting or time.monotonic() - self.stalled_since > self.longest_silence_s

    @property
    def resting(self) -> bool:
        return self.hung or time.monotonic() < self._resting_until

    @property
    def longest_silence_s(self) -> float:
        """More than it has ever needed for a call. The first few calls say little about that."""
        return max(2 * self._slowest_s, 0 if self._calls >= TELLING_CALLS else UNTRIED_S)

    def generated(self, seconds: float) -> None:
        self.frozen, self.stalled_since, self.generated_at = False, None, time.monotonic()
        self._calls, self._slowest_s = self._calls + 1, max(self._slowest_s, seconds)

    def note(self, trouble: str | None) -> None:
        """Log when it fails, and when it answers again."""
        if bool(trouble) != bool(self._trouble):
            log.warning("%s", trouble or f"The engine at {self.name} answers again.")
        self._trouble = trouble

    def rest(self, seconds: float) -> None:
        self._resting_until = time.monotonic() + seconds


def ranked(replicas: Sequence[Replica], affinity: str) -> list[Replica]:
    """Rendezvous order, with the resting ones last. Calls without a key are spread at random.

    Every process sends a key to the same replica, whose prefix cache then holds the prompt, and
    losing a replica moves only the keys that it had.
    """
    key = affinity.encode(errors="replace") or random.randbytes(8)

    def rank(replica: Replica) -> tuple[bool, bytes]:
        return replica.resting, hashlib.sha256(replica.name.encode() + b"\0" + key).digest()

    return sorted(replicas, key=rank)
