import pytest

from tests.stack import scripted_engine, services, started


@pytest.fixture(scope="package")
def stack(bookshop, tmp_path_factory):
    """The five services and their engine, by name. A test leaves them all running."""
    logs = tmp_path_factory.mktemp("logs")
    engine = scripted_engine(logs, 0.05)
    servers = {"engine": engine, **services(logs, f"--db={bookshop}", f"--engine-url={engine.url}")}
    with started(*servers.values()):
        yield servers
