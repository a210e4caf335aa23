"""Opens the store, as the first question would."""

import asyncio
from contextlib import closing

from marsql.doctor.findings import Check, advising
from marsql_core.contracts.errors import StoreUnavailable
from marsql_core.settings.sections import STORE_FILE, Settings


async def check_store(settings: Settings) -> Check:
    from marsql_orchestrator.store import Store

    if not settings.store.enabled:
        yield "It is off, so nothing is kept or learned."
    elif settings.store.url or (settings.home / STORE_FILE).exists():
        with (
            advising(StoreUnavailable, "Check store.url."),
            closing(Store(settings.store, settings.home)) as store,
        ):
            await asyncio.to_thread(store.check)
        yield "It opens."
