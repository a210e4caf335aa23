"""Where each of the sandbox's databases is, for the store."""

from collections.abc import Mapping

from marsql_core.contracts.origins import ANYWHERE, Origin
from marsql_core.settings.sections import BareDatabase, DatabaseSettings
from marsql_sandbox.addresses import address_of


class LocalOrigins:
    def __init__(self, databases: Mapping[str, DatabaseSettings]) -> None:
        self._origins: dict[str, Origin] = {}
        self.update(databases)

    def update(self, databases: Mapping[str, DatabaseSettings]) -> None:
        """One that was removed is still known, for the answers that are on their way."""
        self._origins |= {name: origin_of(database) for name, database in databases.items()}

    async def origin(self, database: str) -> Origin:
        return self._origins.get(database, ANYWHERE)


def origin_of(database: DatabaseSettings) -> Origin:
    if (address := address_of(database.url.get_secret_value())) is None:
        return ANYWHERE  # it cannot be opened either
    return Origin(location=str(address), named=not isinstance(database, BareDatabase))
