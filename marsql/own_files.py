"""The store and the value indexes, which hold every key's history and every database's values."""

import os
from pathlib import Path

from marsql_core.contracts.errors import InvalidDatabase
from marsql_core.settings.sections import STORE_FILE, DatabaseSettings, Settings
from marsql_sandbox.addresses import Address, FileAddress, address_of
from marsql_sandbox.worker.wire import STORE_TABLES


class OwnFiles:
    """Tells marsql's own from a user's databases."""

    def __init__(self, settings: Settings) -> None:
        # The default store counts too: it may be left from before store.url was set.
        stores = {settings.store.location(settings.home), str(settings.home / STORE_FILE)}
        self._stores = list(filter(None, map(address_of, stores)))
        self._chosen = settings.store.url and address_of(settings.store.location(settings.home))
        self._configured = set(settings.databases)
        indexes = (settings.home / "values").resolve()
        self._indexes = [FileAddress(path) for path in indexes.glob("*")]

    def __contains__(self, path: Path) -> bool:
        address = FileAddress(Path(os.path.realpath(path)))
        return self._is_store(address) or self._is_index(address)

    def kept_out_of(self, name: str, database: DatabaseSettings) -> DatabaseSettings:
        """Refuse one of marsql's own. Where a user's tables may be there too, hide the store's."""
        if (address := address_of(database.url.get_secret_value())) is None:
            return database
        if self._is_index(address):
            raise InvalidDatabase(
                f"Database {name!r} is one of marsql's own value indexes, which are never served."
            )
        if not self._is_store(address):
            return database
        is_server = not isinstance(address, FileAddress)
        if is_server or (
            self._chosen and address.is_same(self._chosen) and name in self._configured
        ):
            hide = list(dict.fromkeys([*database.hide, *STORE_TABLES]))
            return database.model_copy(update={"hide": hide})
        raise InvalidDatabase(
            f"Database {name!r} is marsql's own store, which holds every key's history and is "
            "never served. If your tables are in it too, name the file in both store.url and "
            f"databases.{name}.url."
        )

    def _is_store(self, address: Address) -> bool:
        # A store's lock file gives it away to a process that has other settings than its owner.
        locked = isinstance(address, FileAddress) and os.path.lexists(f"{address.path}-lock")
        return locked or any(map(address.is_same, self._stores))

    def _is_index(self, address: Address) -> bool:
        return any(map(address.is_same, self._indexes))
