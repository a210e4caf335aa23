"""A configured database keeps its rules, by whatever path or URL it is reached."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import SecretStr

from marsql_core.contracts.errors import InputError
from marsql_core.settings.sections import BareDatabase, DatabaseSettings, Settings
from marsql_sandbox.addresses import Address, FileAddress, address_of
from marsql_sandbox.databases.data_files import DATA_FILES


class ConfiguredDatabases:
    def __init__(self, settings: Settings) -> None:
        self._databases = settings.databases
        # A relative path starts at the current folder, but was often written for the folder of the
        # settings file. The rules hold for either file.
        self._addresses = [
            (name, address)
            for name, database in settings.databases.items()
            for folder in {Path(), settings.folder}
            if (address := address_of(database.url.get_secret_value(), database.schemas, folder))
        ]

    def at(self, url: str) -> dict[str, DatabaseSettings]:
        """The entries for the database that a path or URL leads to."""
        given = address_of(url)
        for name, address in self._addresses:
            if given and self._databases[name].has_rules and _is_part_of_the_other(given, address):
                raise InputError(
                    f"That shares a data file with the database {name!r}, whose rules would not "
                    "hold for it. Give that name in its place."
                )
        return {
            name: self._databases[name]
            for name, address in self._addresses
            if given and given.is_same(address)
        }

    def bare(self, name: str, url: str) -> DatabaseSettings:
        """A path or URL that is opened by itself, and is called `name` after its stem."""
        entries = self.at(url)
        return _strictest(DatabaseSettings if name in entries else BareDatabase, url, entries)

    def replacing(self, name: str, url: str, named: bool) -> DatabaseSettings:
        """One that is served as `name`, whose rules apply too. `named`: the user chose `name`."""
        entries, own = self.at(url), self._databases.get(name)
        kind = DatabaseSettings if named or name in entries else BareDatabase
        if own is None:
            return _strictest(kind, url, entries)
        entries = {name: own} if named and name in entries else {name: own} | entries
        return _strictest(kind, url, entries).model_copy(update={"knowledge": own.knowledge})


def _is_part_of_the_other(one: Address, other: Address) -> bool:
    """One is a folder, and the other is a data file of it, or a folder that links to one."""
    if not (isinstance(one, FileAddress) and isinstance(other, FileAddress)) or one.is_same(other):
        return False

    def files(address: FileAddress) -> set[object]:
        with suppress(OSError):
            return {FileAddress(path).identity for path in DATA_FILES.files_in(address.path)}
        return {address.identity}

    return not files(one).isdisjoint(files(other))


def _strictest(
    kind: type[DatabaseSettings], url: str, entries: Mapping[str, DatabaseSettings]
) -> DatabaseSettings:
    """Settings that show nothing which any of the entries withholds."""
    if not (every := list(entries.values())):
        return kind(url=SecretStr(url))
    narrowed = [each.schemas for each in every if each.schemas]
    schemas = _in_all(narrowed)
    if narrowed and not schemas:
        raise InputError(
            f"That database is configured as {' and '.join(map(repr, entries))}, which have no "
            "`schemas` in common. Give one of those names in its place."
        )
    # One entry's knowledge may speak of what another hides.
    knowledge, *others = {each.knowledge for each in every}
    return kind(
        url=SecretStr(url),
        schemas=schemas,
        hide=list(dict.fromkeys(rule for each in every for rule in each.hide)),
        rows=_all_rules([each.rows for each in every]),
        example_values=all(each.example_values for each in every),
        not_secret=_in_all([each.not_secret for each in every]),
        knowledge=knowledge if knowledge and knowledge.exists() and not others else None,
        timezone=next((each.timezone for each in every if each.timezone), None),
        unchanging=all(each.unchanging for each in every),
        max_connections=min(each.max_connections for each in every),
        max_scan_bytes=min(each.max_scan_bytes for each in every),
        files=every[0].files,
    )


def _all_rules(entries: list[dict[str, str]]) -> dict[str, str]:
    """A condition may end in a comment, so each gets a line of its own."""
    rules: dict[str, str] = {}
    for table, condition in (rule for entry in entries for rule in entry.items()):
        known = rules.get(table, condition)
        rules[table] = known if known == condition else f"({known}\n) AND ({condition}\n)"
    return rules


def _in_all(lists: list[list[str]]) -> list[str]:
    return [name for name in lists[0] if all(name in each for each in lists)] if lists else []
