import shutil
import uuid
from contextlib import asynccontextmanager, closing

import httpx
import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql.server import authenticator_for, create_app
from marsql_core.settings.sections import StoreSettings
from marsql_orchestrator.store import Store
from tests.databases import postgres
from tests.history.desk import Desk
from tests.pgbouncer import pgbouncer

ON_SERVERS = [pytest.param(kind, marks=pytest.mark.slow) for kind in ("postgresql", "pgbouncer")]


@pytest.fixture(scope="session")
def store_server():
    with postgres() as server:
        yield server


@pytest.fixture(scope="session")
def pooler(store_server):
    with pgbouncer(store_server) as running:
        yield running


@pytest.fixture(params=["sqlite", *ON_SERVERS])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/new folder/store.sqlite"
    server = request.getfixturevalue("pooler" if request.param == "pgbouncer" else "store_server")
    url = server.create(f"store_{uuid.uuid4().hex}")
    return url.replace("postgresql", "postgresql+psycopg")


@pytest.fixture
def store(store_url, tmp_path):
    with closing(Store(StoreSettings(url=store_url), tmp_path)) as opened:
        yield opened


@pytest.fixture
def shop(bookshop, tmp_path):
    return shutil.copy(bookshop, tmp_path / "shop.sqlite")


@pytest.fixture
def open_desk(shop, cast, tmp_path):
    @asynccontextmanager
    async def opened(**more):
        given = {"home": tmp_path, "databases.shop.url": str(shop)} | more
        choices = {"trajectories": 1, "grounder": "none", "selector": "vote"}
        async with Assembly(
            settings := configure(None, given, engine_url=cast.url, **choices)
        ) as assembly:
            app = create_app(assembly, "all", authenticator_for("all", settings, "127.0.0.1"))
            transport = httpx.ASGITransport(app)
            async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
                yield Desk(http, cast)

    return opened


@pytest.fixture
async def desk(open_desk):
    async with open_desk() as opened:
        yield opened
