"""A SaaS database with two tenants, served to keys of every kind."""

import uuid
from contextlib import asynccontextmanager

import httpx
import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql.server import authenticator_for, create_app
from tests.application.calling import Callers, settings
from tests.history.conftest import store_server  # noqa: F401
from tests.sandbox.databases import create
from tests.sandbox.engines.tenants import script


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def store_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/store.sqlite"
    return request.getfixturevalue("store_server").create(f"store_{uuid.uuid4().hex}")


@pytest.fixture
def database(tmp_path):
    return create(tmp_path / "saas.sqlite", script(7, 8))


@pytest.fixture
def replica(database, cast, tmp_path):
    """Opens an orchestrator. All of a test's share one store."""

    @asynccontextmanager
    async def opened(**more):
        given = settings(database, cast) | {"home": tmp_path} | more
        async with Assembly(configured := configure(None, given)) as assembly:
            app = create_app(assembly, "all", authenticator_for("all", configured, "127.0.0.1"))
            transport = httpx.ASGITransport(app)
            async with httpx.AsyncClient(
                transport=transport, base_url="http://localhost/v1"
            ) as http:
                yield Callers(http, assembly)

    return opened


@pytest.fixture
async def api(replica, store_url):
    async with replica(**{"store.url": store_url}) as callers:
        yield callers
