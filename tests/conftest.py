import json
import os
from types import SimpleNamespace

import pytest
from hypothesis import settings

from marsql.cli import main
from marsql.sample import create_sample
from marsql_core.settings.sections import DatabaseSettings, Limits, Settings
from marsql_sandbox.sandbox import LocalSandbox
from tests.scripted import Cast, openai_app
from tests.servers import serving

# Property tests are seeded: the same examples on every run.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SLOW_ENGINES = ("postgresql", "mysql", "trino", "duckdb")
SERVERS = {"postgresql_server", "mysql_server", "trino_server"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A case on a database server is slow, since that must be started, and so is one on DuckDB."""
    for item in items:
        engine = item.callspec.params.get("engine") if hasattr(item, "callspec") else None
        if engine in SLOW_ENGINES or SERVERS & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True, scope="session")
def _no_outside_settings(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("MARSQL_")]:
            patch.delenv(name)
        home = tmp_path_factory.mktemp("home")
        (home / "marsql.toml").touch()
        patch.setenv("MARSQL_HOME", str(home))
        patch.setenv("MARSQL_CONFIG", str(home / "marsql.toml"))
        # Settings that are made in code read no variables.
        patch.setattr(Settings.model_fields["home"], "default", home)
        Settings.model_rebuild(force=True)
        yield


@pytest.fixture(scope="session")
def bookshop(tmp_path_factory):
    """The path of the sample database."""
    return create_sample(tmp_path_factory.mktemp("databases"))


@pytest.fixture(scope="session")
async def bookshop_sandbox(bookshop):
    sandbox = LocalSandbox({"bookshop": DatabaseSettings(url=str(bookshop))}, Limits())
    yield sandbox
    await sandbox.aclose()


@pytest.fixture(scope="session")
def _served_cast():
    cast = Cast()
    with serving(openai_app(cast)) as cast.url:
        yield cast


@pytest.fixture
def cast(_served_cast):
    """A scripted model for all three agents, served at `cast.url`."""
    _served_cast.stage()
    return _served_cast


@pytest.fixture
def marsql(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        document = json.loads(out) if "--json" in arguments else None
        return SimpleNamespace(status=ended.value.code, out=out, err=err, json=document)

    return run
