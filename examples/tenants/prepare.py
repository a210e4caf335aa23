"""Makes the shop's database and the application's key, unless they are there."""

import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

here = Path(__file__).parent

if not (database := here / "shop.sqlite").exists():
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript((here / "shop.sql").read_text())

if not (key := here / "app.key").exists():
    key.touch(0o600)
    key.write_text(secrets.token_urlsafe())
