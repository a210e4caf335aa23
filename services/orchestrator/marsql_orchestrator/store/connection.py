"""Reaching the store, and bringing it up to this release's format."""

import fcntl
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from marsql_core.errors import SettingsError, StoreTooNew, StoreUnavailable
from marsql_core.settings import StoreSettings
from marsql_orchestrator.store.tables import VERSION

FILE = "store.sqlite"
MIGRATIONS = Path(__file__).parent / "migrations"
LOCK = 0x6D61727371  # any number that no other program on the server would choose
_SCHEME = re.compile(r"[^/]*:/")


class Connector:
    def __init__(self, settings: StoreSettings, home: Path) -> None:
        url, seconds = _url(settings, home), settings.timeout_s
        self._file = Path(url.database or "") if url.drivername == "sqlite" else None
        self._where = self._file or url.set(query={}).render_as_string()
        self._timeout_ms = math.ceil(seconds * 1000)
        patience = {
            "connect_timeout": math.ceil(seconds),
            "tcp_user_timeout": 2 * self._timeout_ms,
            "keepalives_idle": 10,  # or a server that vanished in mid-query is awaited for hours
            "keepalives_interval": 5,
        }
        self._engine = sa.create_engine(
            url,
            connect_args={"timeout": seconds} if self._file else patience,
            pool_pre_ping=not self._file,
            hide_parameters=True,
        )
        if self._file:
            sa.event.listen(self._engine, "connect", _configure_sqlite)
        self._migrated = False

    @contextmanager
    def transaction(self, alone: bool = False) -> Iterator[sa.Connection]:
        """One that is `alone` waits for every other that is, on any replica."""
        try:
            if not self._migrated:
                self._migrate()
            with self._begin(alone) as connection:
                # Each time, since a newer replica may have migrated it under us.
                self._check(_version(connection))
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"The store at {self._where} is down ({cause}).") from error

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _begin(self, alone: bool) -> Iterator[sa.Connection]:
        with self._engine.begin() as connection:
            if alone and self._file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif alone:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = {self._timeout_ms}")
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(LOCK)))
            yield connection

    def _migrate(self) -> None:
        with ExitStack() as stack:
            if self._file:
                self._file.parent.mkdir(parents=True, exist_ok=True)
                # SQLite does not wait for a lock while it turns a new file's log on.
                lock = stack.enter_context(
                    self._file.with_name(f"{self._file.name}-lock").open("w")
                )
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self._file.exists():
                    self._file.touch(0o600)  # it holds rows of the user's databases
            connection = stack.enter_context(self._begin(alone=True))
            found = (
                _version(connection) if sa.inspect(connection).has_table("marsql_version") else 0
            )
            self._check(found)
            if found < int(VERSION):
                from alembic import command, config  # slow to import, and seldom needed

                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(alembic, VERSION)
        self._migrated = True

    def _check(self, found: int) -> None:
        if found > int(VERSION):
            raise StoreTooNew(
                f"The store at {self._where} has format {found}, from a newer marsql; this one "
                f"reads up to {VERSION}. Upgrade marsql, or set another store.url."
            )


def _version(connection: sa.Connection) -> int:
    return int(connection.scalar(sa.text("SELECT version_num FROM marsql_version")) or 0)


def _configure_sqlite(connection: Any, _: object) -> None:
    for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {setting}")


def _url(settings: StoreSettings, home: Path) -> sa.URL:
    text = settings.url.get_secret_value().strip() if settings.url else str(home / FILE)
    wrong = SettingsError(
        "store.url is a file's path, sqlite:///PATH or postgresql://USER@HOST/NAME."
    )
    try:
        url = sa.make_url(text) if _SCHEME.match(text) else sa.URL.create("sqlite", database=text)
    except (ArgumentError, ValueError):
        raise wrong from None
    kind = url.get_backend_name()
    if kind == "sqlite" and url.database not in (None, "", ":memory:") and not url.host:
        return sa.URL.create("sqlite", database=str(Path(url.database).expanduser().absolute()))
    if kind not in ("postgres", "postgresql"):
        raise wrong
    if find_spec("psycopg") is None:
        raise SettingsError('A store on PostgreSQL needs the extra: pip install ".[postgres]"')
    password = settings.password.get_secret_value() if settings.password else None
    return url.set(drivername="postgresql+psycopg", password=password)
