"""The servers of one model, and the order in which a call tries them."""

import hashlib
import logging
import random
import time
from collections.abc import Sequence

import httpx

from marsql_core.http.connections import join_url

WARMUP_CALLS = 16
WARMUP_SILENCE_S = 60.0

log = logging.getLogger(__name__)


class Replica:
    def __init__(self, url: str) -> None:
        given = httpx.URL(url)
        self._base = given.copy_with(path=given.path.rstrip("/") or "/v1")
        self._cooldown_until = 0.0
        self.generated_at = 0.0
        self._calls, self._slowest_s = 0, 0.0
        self._failure: str | None = None
        self.waiting = 0
        """How many calls are under way."""
        self.frozen = False
        """It gave no response at all."""
        self.stalled_since: float | None = None
        """It gave no token when asked for one, as a server that is only busy may not."""
        # A password or a query may be a secret, and the name goes into errors.
        self.name = str(self._base.copy_with(userinfo=b"", query=None))

    def url(self, route: str) -> httpx.URL:
        return join_url(self._base, f"/{route}")

    @property
    def hung(self) -> bool:
        """It is passed over until it generates again, since a real call is a slow way to check."""
        return self.frozen or self.stalled_since is not None

    @property
    def down(self) -> bool:
        """It is hung, and the calls that it is working on cannot be the reason."""
        if self.frozen or self.stalled_since is None:
            return self.frozen
        return not self.waiting or time.monotonic() - self.stalled_since > self.longest_silence_s

    @property
    def cooling_down(self) -> bool:
        return self.hung or time.monotonic() < self._cooldown_until

    @property
    def longest_silence_s(self) -> float:
        """More than it has ever needed for a call. The first few calls say little about that."""
        return max(2 * self._slowest_s, 0 if self._calls >= WARMUP_CALLS else WARMUP_SILENCE_S)

    def generated(self, seconds: float) -> None:
        self.frozen, self.stalled_since, self.generated_at = False, None, time.monotonic()
        self._calls, self._slowest_s = self._calls + 1, max(self._slowest_s, seconds)

    def log_health(self, failure: str | None) -> None:
        """Log when it fails, and when it answers again."""
        if bool(failure) != bool(self._failure):
            log.warning("%s", failure or f"The engine at {self.name} answers again.")
        self._failure = failure

    def cool_down(self, seconds: float) -> None:
        self._cooldown_until = time.monotonic() + seconds


def ranked(replicas: Sequence[Replica], affinity: str) -> list[Replica]:
    """Rendezvous order, with those cooling down last. Calls with no key are spread at random.

    Every process sends a key to the same replica, whose prefix cache then holds the prompt, and
    losing a replica moves only the keys that it had.
    """
    key = affinity.encode(errors="replace") or random.randbytes(8)

    def rank(replica: Replica) -> tuple[bool, bytes]:
        return replica.cooling_down, hashlib.sha256(replica.name.encode() + b"\0" + key).digest()

    return sorted(replicas, key=rank)
