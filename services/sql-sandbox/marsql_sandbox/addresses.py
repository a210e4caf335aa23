"""Whether two paths or URLs lead to one database. Nothing is opened to find out."""

import ipaddress
import os
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, product
from pathlib import Path
from typing import Any

from marsql_core.contracts.errors import InvalidDatabase
from marsql_core.contracts.schema import Dialect
from marsql_sandbox.sources import parse_location

LOCALHOST = "localhost"


@dataclass(frozen=True)
class FileAddress:
    path: Path
    """Absolute, with symbolic links followed."""

    def __str__(self) -> str:
        return self.path.as_uri()

    def is_same(self, other: "Address") -> bool:
        return isinstance(other, FileAddress) and self._identity == other._identity

    @cached_property
    def _identity(self) -> object:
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
    """Empty for MySQL's socket, whose path does not tell."""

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
    dialect: Dialect
    endpoints: tuple[Endpoint, ...]
    databases: frozenset[str]
    """Only on MySQL can there be several, or none, which stands for all."""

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
    except InvalidDatabase:
        return None
    if dialect in ("sqlite", "duckdb"):
        return FileAddress(Path(os.path.realpath(found)))
    if (options := _driver_options(found)) is None:
        return None
    return _postgresql(options) if dialect == "postgresql" else _mysql(options, schemas)


def _driver_options(text: str) -> dict[str, Any] | None:
    """As a worker reads them, since an option such as `?dbname=` overrides the rest of a URL."""
    from sqlalchemy import make_url  # slow to import, and a plain path does without it
    from sqlalchemy.exc import ArgumentError

    url = make_url(text)
    try:
        return dict(url.get_dialect()().create_connect_args(url)[1])
    except (ArgumentError, TypeError, ValueError):
        return None


def _postgresql(options: dict[str, Any]) -> ServerAddress:
    def option(name: str, variable: str) -> str:
        return str(options.get(name) or os.environ.get(variable, ""))

    hosts = option("hostaddr", "PGHOSTADDR") or option("host", "PGHOST")
    ports = cycle(option("port", "PGPORT").split(","))
    endpoints = (Endpoint(_host(host), next(ports) or "5432") for host in hosts.split(","))
    user = option("user", "PGUSER") or os.environ.get("USER", "")
    database = option("dbname", "PGDATABASE") or user
    return ServerAddress("postgresql", tuple(endpoints), frozenset([database]))


def _mysql(options: dict[str, Any], schemas: Sequence[str]) -> ServerAddress:
    if path := options.get("unix_socket"):
        endpoint = Endpoint(os.path.realpath(str(path)), "")
    else:
        endpoint = Endpoint(_host(str(options.get("host", ""))), str(options.get("port", 3306)))
    names = [options.get("database") or options.get("db"), *schemas]
    return ServerAddress("mysql", (endpoint,), frozenset(str(n).lower() for n in names if n))


def _host(name: str) -> str:
    """One spelling for each, and one for every way to say this machine."""
    if name.startswith(("/", "@")):
        return name
    try:
        number = ipaddress.ip_address(name)
    except ValueError:
        return name.lower().rstrip(".") or LOCALHOST
    return LOCALHOST if number.is_loopback or number.is_unspecified else str(number)
