import pytest

from marsql.assembly import Assembly
from marsql.configuration import configure
from marsql_core.http.public_client import PipelineClient
from tests.stack import five_services


@pytest.fixture(scope="session")
def services(bookshop, _served_cast):
    with five_services(f"--db={bookshop}", f"--engine-url={_served_cast.url}") as urls:
        yield urls


@pytest.fixture(
    scope="session", params=["one process", pytest.param("five services", marks=pytest.mark.slow)]
)
async def pipeline(request, bookshop, _served_cast):
    """The same suite runs against both wirings."""
    if request.param == "five services":
        client = PipelineClient(request.getfixturevalue("services")["orchestrator"])
        yield client
        await client.aclose()
    else:
        database = {"databases.bookshop.url": str(bookshop)}
        async with Assembly(configure(None, database, engine_url=_served_cast.url)) as assembly:
            yield assembly.pipeline
