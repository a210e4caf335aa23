"""Locations that are no database: the error is ours, and shows no password."""

import pytest

from marsql.configuration import with_databases, with_one_database
from marsql_core.contracts.errors import InvalidDatabase
from marsql_core.settings.sections import DatabaseSettings, Limits, Settings
from marsql_sandbox.sources import locate
from tests.sandbox.databases import create, rows


@pytest.mark.parametrize(
    "location",
    [
        "host=127.0.0.1 password=hunter2",
        "password=hunter2 host=127.0.0.1",
        "Server=127.0.0.1;Pwd=hunter2",
        "u:hunter2@127.0.0.1",
        "'postgresql://u:hunter2@127.0.0.1/x'",
        "sqlite:///hunter%00b",
    ],
)
def test_a_connection_string_of_another_form_is_not_echoed(location):
    flagged = with_databases(Settings(), [location], None)
    for settings in (with_one_database(Settings(), location)[0], flagged):
        [(name, database)] = settings.databases.items()
        with pytest.raises(InvalidDatabase, match="malformed") as raised:
            locate(name, database, Limits())
        assert "hunter2" not in str(raised.value)


def test_blanks_around_a_url_do_not_count():
    settings = DatabaseSettings(url=" sqlite:////data/shop.db\n")
    assert locate("db", settings, Limits()).address == "/data/shop.db"


async def test_a_file_may_be_named_like_a_connection_string(tmp_path, open_sandbox):
    path = create(tmp_path / "a:b@c year=1.db", "CREATE TABLE t (x)")
    assert await rows(open_sandbox(path), "SELECT x FROM t") == []


async def test_a_name_too_long_for_a_file_is_an_invalid_database(open_sandbox):
    pytest.importorskip("duckdb")
    with pytest.raises(InvalidDatabase, match="too long"):
        await open_sandbox(f"{'a' * 300}.duckdb").verify("db")
