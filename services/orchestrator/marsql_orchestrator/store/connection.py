"""Reaching the store, and bringing it up to this release's format."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from marsql_core.contracts.errors import SettingsError, StoreTooNew, StoreUnavailable
from marsql_core.settings.sections import StoreSettings
from marsql_orchestrator.store.file import Loss, StoreFile
from marsql_orchestrator.store.tables import VERSION

MIGRATIONS = Path(__file__).parent / "migrations"
LOCK = 0x6D61727371  # any number that no other program on the server would choose
BATCH = 200
_SCHEME = re.compile(r"[^/]*:/")


class StoreServer:
    """A store on PostgreSQL. Nothing outlasts a transaction, so a pooler may stand between."""

    loss = None

    def __init__(
        self, url: sa.URL, timeout_s: float, migrate: Callable[[sa.Connection], None]
    ) -> None:
        options = {
            "connect_timeout": math.ceil(timeout_s),
            "tcp_user_timeout": math.ceil(2000 * timeout_s),
            "keepalives_idle": 10,  # or a server that vanished in mid-query is awaited for hours
            "keepalives_interval": 5,
            "prepare_threshold": None,  # behind a pooler, the next transaction has another session
        }
        self._engine = sa.create_engine(
            url, connect_args=options, pool_pre_ping=True, hide_parameters=True
        )
        self._migrate = migrate
        self._migrated = False

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        with self._engine.connect() as connection:
            if not self._migrated:
                self._migrate(connection)
                self._migrated = True
            yield connection

    def close(self) -> None:
        self._engine.dispose()


class Connector:
    def __init__(self, settings: StoreSettings, home: Path) -> None:
        url, seconds = _url(settings, home), settings.timeout_s
        file = Path(url.database or "") if url.drivername == "sqlite" else None
        self._where = file or url.set(query={}).render_as_string()
        self.is_file = file is not None
        self._timeout_ms = math.ceil(seconds * 1000)
        self._place = (
            StoreFile(file, seconds, self._migrate)
            if file
            else StoreServer(url, seconds, self._migrate)
        )

    @property
    def loss(self) -> Loss | None:
        return self._place.loss

    @contextmanager
    def transaction(self, alone: bool = False) -> Iterator[sa.Connection]:
        """One that is `alone` waits for every other that is, on any replica."""
        try:
            with self._place.connect() as connection, connection.begin():
                if alone:
                    self._lock(connection)
                # Each time, since a newer replica may have migrated it under us.
                self._check(_version(connection))
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise StoreUnavailable(f"The store at {self._where} is down ({cause}).") from error

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.transaction() as connection:
            return connection.execute(query).all()

    def in_batches(self, change: sa.Delete | sa.Update, where: sa.ColumnElement[bool]) -> None:
        """So that a backlog does not lock other writers out."""
        serial = change.table.c.serial
        while serials := [
            row.serial for row in self.rows(sa.select(serial).where(where).limit(BATCH))
        ]:
            started = time.monotonic()
            with self.transaction(alone=True) as connection:
                connection.execute(change.where(where, serial.in_(serials)))
            time.sleep(time.monotonic() - started)  # SQLite's writers poll; they do not queue

    def close(self) -> None:
        if isinstance(self._place, StoreServer):
            self._place.close()

    def _lock(self, connection: sa.Connection) -> None:
        if self.is_file:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = {self._timeout_ms}")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(LOCK)))

    def _migrate(self, connection: sa.Connection) -> None:
        with connection.begin():
            self._lock(connection)
            found = (
                _version(connection) if sa.inspect(connection).has_table("marsql_version") else 0
            )
            self._check(found)
            if found < int(VERSION):
                from alembic import command, config  # slow to import, and seldom needed

                alembic = config.Config(attributes={"connection": connection})
                alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(alembic, VERSION)

    def _check(self, found: int) -> None:
        if found > int(VERSION):
            raise StoreTooNew(
                f"The store at {self._where} has format {found}, from a newer marsql; this one "
                f"reads up to {VERSION}. Upgrade marsql, or set another store.url."
            )


def _version(connection: sa.Connection) -> int:
    return int(connection.scalar(sa.text("SELECT version_num FROM marsql_version")) or 0)


def _url(settings: StoreSettings, home: Path) -> sa.URL:
    text = settings.location(home)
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
