from contextlib import contextmanager

import pytest

from marsql_core.http.clients import SandboxClient
from marsql_core.settings.sections import Limits
from marsql_sandbox.app import create_app
from tests import trino
from tests.databases import mariadb, postgres
from tests.sandbox.databases import SHOP, create, sandbox_of
from tests.servers import serving


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return create(tmp_path_factory.mktemp("shop") / "shop.sqlite", SHOP)


@pytest.fixture(scope="session")
def postgresql_server():
    with postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mysql_server():
    with mariadb() as server:
        yield server


@pytest.fixture(scope="package")
def trino_server(postgresql_server):
    with trino.trino_server(postgresql_server) as server:
        yield server


@contextmanager
def served(sandbox):
    app = create_app(sandbox, Limits())
    app.router.on_shutdown.append(sandbox.aclose)
    with serving(app) as url:
        yield url


@pytest.fixture(scope="session")
def url(shop):
    with served(sandbox_of(shop)) as url:
        yield url


@pytest.fixture(scope="session", params=["object", "http"])
async def sandbox(request, shop, url):
    """The shop behind each form of the port."""
    sandbox = sandbox_of(shop) if request.param == "object" else SandboxClient(url)
    yield sandbox
    await sandbox.aclose()


@pytest.fixture
async def open_sandbox():
    """Makes sandboxes of the test's own, and closes them after it."""
    opened = []

    def open_one(location, **options):
        opened.append(sandbox_of(location, **options))
        return opened[-1]

    yield open_one
    for sandbox in opened:
        await sandbox.aclose()
