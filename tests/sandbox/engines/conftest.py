from contextlib import closing
from itertools import count

import pytest

from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox
from tests.sandbox.engines.engines import ALL, SHOP, Duckdb, Engine, Sqlite, connection_to


def pytest_generate_tests(metafunc):
    """A test that uses `engine` runs on all four, unless it names its own with `on` or `cases`."""
    named = any(
        "engine" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")
    )
    if "engine" in metafunc.fixturenames and not named:
        metafunc.parametrize("engine", ALL, indirect=True)


def _engine(server):
    return Engine(server, server.create("shop", SHOP), count())


@pytest.fixture(scope="session")
def postgresql(postgresql_server):
    return _engine(postgresql_server)


@pytest.fixture(scope="session")
def mysql(mysql_server):
    return _engine(mysql_server)


@pytest.fixture(scope="package")
def trino(trino_server):
    return _engine(trino_server)


@pytest.fixture(scope="package")
def duckdb(tmp_path_factory):
    return _engine(Duckdb(tmp_path_factory.mktemp("duckdb")))


@pytest.fixture(scope="package")
def sqlite(tmp_path_factory):
    return Engine(Sqlite(tmp_path_factory.mktemp("sqlite")), "", count())


@pytest.fixture
def engine(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="package")
async def _shops():
    opened = {}
    yield opened
    for sandbox in opened.values():
        await sandbox.aclose()


@pytest.fixture
def shop(engine, _shops):
    """The engine's shop, as its superuser, in a sandbox that stays warm between tests."""
    if engine.dialect not in _shops:
        _shops[engine.dialect] = LocalSandbox({"db": DatabaseSettings(url=engine.shop)}, Limits())
    return _shops[engine.dialect]


@pytest.fixture
def unguarded(engine):
    """The adapter alone on the engine's shop, as its superuser."""
    with closing(connection_to(engine.shop)) as connection:
        yield connection
