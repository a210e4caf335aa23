import uuid
from contextlib import closing

import pytest

from marsql_core.settings.sections import StoreSettings
from marsql_orchestrator.store import Store
from tests.databases import postgres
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
