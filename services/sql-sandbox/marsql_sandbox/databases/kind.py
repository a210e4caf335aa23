"""A kind of database, as an entry point in `marsql.databases` declares it."""

import site
import sys
from functools import cache, cached_property, reduce
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from marsql_core.sql.dialect import Dialect

if TYPE_CHECKING:
    from marsql_core.settings.sections import DatabaseSettings, Limits
    from marsql_sandbox.databases.connection import DatabaseConnection
    from marsql_sandbox.worker.guard.base import Guard

Endpoints = tuple[list[tuple[str, str]], set[str]]
"""Each host with its port, and the databases there. No databases stands for all of them."""


class DatabaseKind(Dialect):
    """Subclass it, override what differs, and name an instance in an entry point.

    Every service imports the declaration. So `connection` and `guard_class` may each be given
    as `module:name`, which only a worker imports.
    """

    connection: "type[DatabaseConnection] | str"
    guard_class: "type[Guard] | str" = "marsql_sandbox.worker.guard.base:Guard"
    schemes: tuple[str, ...] = ()
    """Of its URLs, beside the name of its entry point."""
    suffixes: tuple[str, ...] = ()
    """Of its files, in lower case."""
    is_server = False
    driver = ""
    """A module that it needs, which our extra of the name `extra` installs."""
    extra = ""
    driver_scheme = ""
    """The scheme that a server's URL has when it reaches the connection, if not the user's."""
    opens_instantly = False
    """Hundreds of such databases can share one pool of workers, and their queries one batch."""
    rechecks_rules = False
    """A query under access rules asks the connection `is_still`, in place of a whole survey."""
    loads_ahead = False
    """Opening it can take minutes, so that is done before a query's time begins."""
    slowness = 1
    """Example values and hints are waited for this many times as long."""
    survey_rest_s = 0.0
    """How old a survey may be, for a prompt's schema. Access rules always get a fresh one."""
    speaks = ""
    """The kind whose dialect it has, if not its own."""

    def options(self, settings: "DatabaseSettings", limits: "Limits") -> dict[str, Any]:
        """What its connection needs of the settings. It gets them as JSON, in `source.options`."""
        return {}

    def opens(self, path: Path) -> bool:
        """Whether a file or a folder that is given with no scheme is of this kind."""
        return path.name.lower().endswith(self.suffixes)

    def endpoints(self, url: str, schemas: tuple[str, ...]) -> Endpoints:
        """Where a server's URL leads, to tell whether two URLs lead to one database."""
        from sqlalchemy import make_url

        parts = make_url(url)
        return [(parts.host or "", str(parts.port or ""))], {parts.database or ""} - {""}

    @cached_property
    def connection_class(self) -> "type[DatabaseConnection]":
        return _named(self.connection) if isinstance(self.connection, str) else self.connection

    @cached_property
    def guard(self) -> "Guard":
        given = self.guard_class
        guard_class: type[Guard] = _named(given) if isinstance(given, str) else given
        return guard_class(self)


class KindReference(NamedTuple):
    """How a worker finds a kind: the registry would double the time that it takes to start."""

    name: str
    entry_point: str
    plugin_paths: tuple[str, ...] = ()
    """The sandbox's own import path, if the kind is a plug-in's."""

    def load(self) -> DatabaseKind:
        return _load(self)


@cache
def _load(reference: KindReference) -> DatabaseKind:
    if sys.flags.no_site:  # a worker, which starts without the user's folders and editable installs
        for path in reference.plugin_paths:
            if path.endswith(("site-packages", "dist-packages")):
                site.addsitedir(path)
            elif path not in sys.path:
                sys.path.append(path)
    kind: DatabaseKind = _named(reference.entry_point)
    return kind


def _named(reference: str) -> Any:
    module, _, name = reference.partition(":")
    return reduce(getattr, name.split("."), import_module(module))
