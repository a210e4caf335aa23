import uuid
from contextlib import closing

import pytest

from marsql_core.settings import StoreSettings
from marsql_orchestrator.store import Store
from tests.databases import postgres


@pytest.fixture(scope="session")
def store_server():
    with postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/new folder/store.sqlite"
    url = request.getfixturevalue("store_server").create(f"store_{uuid.uuid4().hex}")
    return url.replace("postgresql", "postgresql+psycopg")


@pytest.fixture
def store(store_url, tmp_path):
    with closing(Store(StoreSettings(url=store_url), tmp_path)) as opened:
        yield opened
