"""The store as the orchestrator uses it: off the event loop, and never waited for long."""

import logging
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import TypeVar

from marsql_core.contracts.errors import StoreUnavailable
from marsql_orchestrator.store.store import Store
from marsql_orchestrator.store.threads import Threads

T = TypeVar("T")

EXPIRE_EVERY_S = 3600
LOSS_REPORTED = timedelta(minutes=15)

log = logging.getLogger(__name__)


class AwaitedStore:
    def __init__(self, store: Store) -> None:
        self.blocking = store
        self._threads = Threads(store.settings.timeout_s)
        self._next_expiry = 0.0

    async def call(self, work: Callable[[Store], T]) -> T:
        try:
            done = await self._threads.call(lambda: work(self.blocking))
        except TimeoutError:
            late = f"The store did not answer in {self._threads.timeout_s:g} s (store.timeout_s)."
            raise StoreUnavailable(late) from None
        if time.monotonic() >= self._next_expiry:
            self._next_expiry = time.monotonic() + EXPIRE_EVERY_S
            self._threads.start(self._expire)
        return done

    async def check(self) -> list[str]:
        """Raises while the store is down. One that works again tells of its loss for a while."""
        await self.call(Store.check)
        loss = self.blocking.loss
        recent = loss and datetime.now(UTC) - loss.noticed_at < LOSS_REPORTED
        return [loss.message] if loss and recent else []

    async def aclose(self) -> None:
        self.blocking.close()

    def _expire(self) -> None:
        try:
            self.blocking.expire()
        except StoreUnavailable as error:
            log.warning("What had expired was not removed. %s", error)
