import sqlite3
from contextlib import closing

import pytest

from tests.page.browsing import Visitor, chromium, marsql_serving


@pytest.fixture(scope="package")
def server(tmp_path_factory, bookshop, _served_cast):
    """The URL of a server with no key, for the bookshop, awkward names and 300 tables."""
    home = tmp_path_factory.mktemp("page")
    with closing(sqlite3.connect(odd := home / "odd.sqlite")) as database:
        database.execute(f'CREATE TABLE "<i>年</i>" ("{"wide" * 30}" TEXT, "a.b")')
    with closing(sqlite3.connect(wide := home / "wide.sqlite")) as database:
        tables = [f"log_{n} (id, customer_note)" for n in range(297)]
        tables += ["CustomerOrderLines (id)", "customer_orders (id)", "invoices (id, cust_id)"]
        database.executescript(";".join(["BEGIN", *map("CREATE TABLE {}".format, tables), "END"]))
    databases = [f"--db={path.stem}={path}" for path in (bookshop, odd, wide)]
    databases.append("--set=limits.max_rows=3000")
    with marsql_serving(home, _served_cast.url, *databases) as url:
        yield url


@pytest.fixture(scope="package")
async def browser():
    async with chromium() as launched:
        yield launched


@pytest.fixture
async def visit(browser, cast):
    """Opens a URL. No test may then leave an error in the console, or a request elsewhere."""
    visits = []

    async def open_page(url, **options):
        visits.append((url, visitor := Visitor(await browser.new_page(**options))))
        await visitor.page.goto(url)
        return visitor

    yield open_page
    for _, visitor in visits:
        await visitor.page.close()
    for url, visitor in visits:
        assert visitor.errors == []
        assert [
            sent for sent in visitor.requests if not sent.startswith(url.partition("#")[0])
        ] == []


@pytest.fixture
async def visitor(visit, server):
    return await visit(f"{server}/")
