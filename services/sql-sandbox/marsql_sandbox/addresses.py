"""Whether two paths or URLs lead to one database. Nothing is opened to find out."""

import ipaddress
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from marsql_core.contracts.errors import BrokenPlugin, InvalidDatabase
from marsql_sandbox.sources import DATABASES, parse_location

LOCALHOST = "localhost"


@dataclass(frozen=True)
class FileAddress:
    path: Path
    """Absolute, with symbolic links followed."""

    def __str__(self) -> str:
        return self.path.as_uri()

    def is_same(self, other: "Address") -> bool:
        return isinstance(other, FileAddress) and self.identity == other.identity

    @cached_property
    def identity(self) -> object:
        """Hard links share it, and so do spellings that the file system takes for one."""
        try:
            found = self.path.stat()
        except OSError:
            return self.path
        return found.st_dev, found.st_ino


@dataclass(frozen=True)
class Endpoint:
    host: str
    """A name, a number, or the path of a Unix socket."""
    port: str
    """Empty if it is not known, as for a socket."""

    def is_same(self, other: "Endpoint") -> bool:
        if self.port and other.port and self.port != other.port:
            return False
        return self.host == other.host or bool(self._hosts & other._hosts)

    @cached_property
    def _hosts(self) -> set[str]:
        if self.host == LOCALHOST or self.host.startswith(("/", "@")):
            return {LOCALHOST}
        try:
            return {_host(str(found[4][0])) for found in socket.getaddrinfo(self.host, None)}
        except (OSError, UnicodeError):
            return set()


@dataclass(frozen=True)
class ServerAddress:
    dialect: str
    endpoints: tuple[Endpoint, ...]
    databases: frozenset[str]
    """None stands for all."""

    def __str__(self) -> str:
        hosts = ",".join(sorted(f"{each.host}:{each.port}" for each in self.endpoints))
        return f"{self.dialect}://{hosts}/{','.join(sorted(self.databases))}"

    def is_same(self, other: "Address") -> bool:
        if not isinstance(other, ServerAddress) or self.dialect != other.dialect:
            return False
        if self.databases and other.databases and self.databases.isdisjoint(other.databases):
            return False
        return any(ours.is_same(its) for ours, its in product(self.endpoints, other.endpoints))


Address = FileAddress | ServerAddress


def address_of(location: str, schemas: Sequence[str] = (), folder: Path = Path()) -> Address | None:
    """None for one that is malformed. A relative path starts at `folder`."""
    try:
        dialect, found = parse_location("", location, folder)
    except (InvalidDatabase, BrokenPlugin):
        return None
    if not DATABASES[dialect].is_server:
        return FileAddress(Path(os.path.realpath(found)))
    from sqlalchemy.exc import ArgumentError  # slow to import, and a plain path does without it

    try:
        hosts, databases = DATABASES[dialect].endpoints(found, tuple(schemas))
    except (ArgumentError, TypeError, ValueError):
        return None
    endpoints = tuple(Endpoint(_host(host), port) for host, port in hosts)
    return ServerAddress(dialect, endpoints, frozenset(databases))


def _host(name: str) -> str:
    """One spelling for each, and one for every way to say this machine."""
    if name.startswith(("/", "@")):
        return name
    try:
        number = ipaddress.ip_address(name)
    except ValueError:
        return name.lower().rstrip(".") or LOCALHOST
    return LOCALHOST if number.is_loopback or number.is_unspecified else str(number)
