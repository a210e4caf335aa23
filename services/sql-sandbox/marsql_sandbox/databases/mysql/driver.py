"""PyMySQL, with the parts of the protocol that it has no public call for."""

import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import pymysql
from pymysql.constants import COMMAND

from marsql_sandbox.worker.wire import Row

_COM_RESET_CONNECTION = 0x1F
_PREPARED = struct.Struct("<xIHH")


class MysqlDriver:
    """Values come as the bytes that the server sent."""

    def __init__(self, **options: Any) -> None:
        # With no flags, the server takes only one statement at a time.
        fixed = {"client_flag": 0, "local_infile": False, "charset": "utf8mb4"}
        # Without a limit on reading, a server that accepts and never greets would hang us.
        raw = {"use_unicode": False, "conv": {}, "read_timeout": options["connect_timeout"]}
        # PyMySQL would send it in Latin-1, where the server's own client sends UTF-8.
        options.update(fixed, **raw, password=options.get("password", "").encode())
        self._db: Any = pymysql.connect(**options)
        self.mariadb = "MariaDB" in self._db.get_server_info()
        self.wait_at_most(None)

    @property
    def open(self) -> bool:
        return bool(self._db.open)

    def wait_at_most(self, seconds: float | None) -> None:
        """A longer silence closes the connection."""
        self._db._read_timeout = seconds

    def alive(self) -> bool:
        with suppress(pymysql.Error):
            self._db.ping(reconnect=False)
            return True
        return False

    def run(self, sql: str) -> list[Row]:
        self._db.query(sql)
        return list(self._db._result.rows or ())

    def count_columns(self, sql: str) -> int:
        """Have the server prepare a statement, and not run it."""
        self._db._execute_command(COMMAND.COM_STMT_PREPARE, sql)
        _, columns, parameters = _PREPARED.unpack(self._db._read_packet().read(_PREPARED.size))
        for definitions in (parameters, columns):
            for _ in range(definitions + 1 if definitions else 0):
                self._db._read_packet()
        return int(columns)

    def stream(self, sql: str) -> tuple[list[Any], Iterator[Row]]:
        """The columns' descriptions, and the rows as they arrive."""
        self._db.query(sql, unbuffered=True)
        result = self._db._result
        return getattr(result, "fields", []), iter(result._read_rowdata_packet_unbuffered, None)

    @property
    def warned(self) -> bool:
        """The server tells this only after the last row."""
        return bool(self._db._result.warning_count)

    def warnings(self) -> list[Row]:
        # With a LIMIT of its own, so that the session's does not apply.
        return self.run(f"SHOW WARNINGS LIMIT {2**16}")

    def drain(self, patience_s: float) -> bool:
        """Read past the rows that are left, unless they go on coming."""
        result, give_up = self._db._result, time.monotonic() + patience_s
        with suppress(pymysql.Error):
            self.wait_at_most(patience_s)
            while result and result.unbuffered_active:
                if time.monotonic() > give_up:
                    return False
                result._read_rowdata_packet_unbuffered()
        self.wait_at_most(None)
        return self.open

    def reset(self) -> bool:
        """Drop the transaction, variables, locks and settings."""
        with suppress(pymysql.Error):
            self._db._execute_command(_COM_RESET_CONNECTION, b"")
            self._db._read_ok_packet()
            return True
        return False

    def close(self) -> None:
        if self._db._result:
            # Or PyMySQL would read the remaining rows as it collects them.
            self._db._result.unbuffered_active = False
        with suppress(pymysql.Error):
            self._db.close()
