"""What a row rule adds to a query, and the memory of one process that serves 1,000 tenants.

The rule's peer is the same filter written by hand, on the same database with no rules. No query is
sent twice. For the memory, each tenant has a key, asks a question of a scripted model and confirms
the answer; the figure is the proportional set size of the server and its workers.

    python -m benchmarks.tenants [rule] [memory]
"""

import asyncio
import sys
import tempfile
from contextlib import aclosing
from itertools import count
from pathlib import Path

import httpx
import psutil

from benchmarks.schema_check import milliseconds
from marsql.sample import create_sample
from marsql_core.concurrency import all_of
from marsql_core.contracts.users import User
from tests.databases import mariadb, postgres
from tests.sandbox.databases import create, rows, sandbox_of
from tests.sandbox.engines.engines import Duckdb, Sqlite
from tests.servers import free_port, running
from tests.stack import MARSQL, scripted_engine, started

TENANTS, ROUNDS, AT_ONCE = 1000, 500, 4
RULE = "tenant_id = :tenant"
NUMBERS = f"""CREATE TABLE n (i integer); INSERT INTO n
    WITH RECURSIVE r(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < {TENANTS - 1})
    SELECT i FROM r"""
ORDERS = f"""{NUMBERS};
    CREATE TABLE customers (id integer PRIMARY KEY, tenant_id integer, name varchar(40));
    CREATE TABLE orders (id integer PRIMARY KEY, tenant_id integer, customer_id integer,
        total integer);
    INSERT INTO customers SELECT a.i * 10 + b.i, a.i, 'A name' FROM n a, n b WHERE b.i < 10;
    INSERT INTO orders SELECT a.i * 100 + b.i, a.i, a.i * 10 + b.i % 10, b.i FROM n a, n b
        WHERE b.i < 100;
    CREATE INDEX customers_by_tenant ON customers (tenant_id);
    CREATE INDEX orders_by_tenant ON orders (tenant_id)"""
QUERIES = {
    "one table": ("SELECT count(*), sum(total) FROM orders o WHERE total < {n}{own}", "o"),
    "a join": (
        "SELECT c.id, sum(o.total) FROM orders o JOIN customers c ON c.id = o.customer_id"
        " WHERE o.total < {n}{own} GROUP BY c.id ORDER BY 2 DESC LIMIT 3",
        "oc",
    ),
}


async def compare(server, plain, ruled, name):
    sql, aliases = QUERIES[name]
    numbers = count(100)

    async def by_hand():
        tenant = next(numbers) % TENANTS
        own = "".join(f" AND {alias}.tenant_id = {tenant}" for alias in aliases)
        assert (await rows(plain, sql.format(n=next(numbers), own=own)))[0][1]

    async def by_rule():
        user = User(id="", attributes={"tenant": next(numbers) % TENANTS})
        assert (await rows(ruled, sql.format(n=next(numbers), own=""), user=user))[0][1]

    hand, rule = await milliseconds(ROUNDS, by_hand, by_rule)
    times = f"by hand {hand:5.2f} ms, by rule {rule:5.2f}: {rule - hand:+.2f}"
    print(f"{server.dialect:11}{name:10} {times}")


async def rule_cost(server):
    url = server.create("saas", ORDERS + "; ANALYZE" * (server.dialect == "postgresql"))
    rules = {"orders": RULE, "customers": RULE}
    async with aclosing(sandbox_of(url)) as plain, aclosing(sandbox_of(url, rows=rules)) as ruled:
        for name in QUERIES:
            await compare(server, plain, ruled, name)


def rule(folder):
    for server in Sqlite(folder), Duckdb(folder):
        asyncio.run(rule_cost(server))
    for start in postgres, mariadb:
        with start() as server:
            asyncio.run(rule_cost(server))


def mebibytes(process):
    family = [process, *process.children(recursive=True)]
    own, *workers = (each.memory_full_info().pss / 2**20 for each in family)
    return own + sum(workers), own, len(workers)


async def ask_as_each(url, process):
    waiting, sizes = iter(range(TENANTS)), []

    async def lane(client):
        for tenant in waiting:
            key = {"Authorization": f"Bearer secret-{tenant}"}
            question = {"database": "shop", "question": f"Which books sold in week {tenant}?"}
            answer = (await client.post("/v1/ask", json=question, headers=key)).json()
            assert answer["result"]["rows"], answer
            path = f"/v1/answers/{answer['id']}/feedback"
            (await client.post(path, json={"correct": True}, headers=key)).raise_for_status()
            if tenant % 50 == 49:
                sizes.append(mebibytes(process))

    async with httpx.AsyncClient(base_url=url, timeout=300) as client:
        await all_of(lane(client) for _ in range(AT_ONCE))
    for name, (total, own, workers) in ("after 50", sizes[0]), ("at most", max(sizes)):
        print(f"{name}: {total:.0f} MiB, of which the server {own:.0f}, and {workers} workers")


def memory(folder):
    shop = create(
        create_sample(folder),
        f"""{NUMBERS}; ALTER TABLE sales RENAME TO one_shop;
        CREATE TABLE sales AS SELECT one_shop.*, i AS tenant_id FROM one_shop, n;
        CREATE INDEX sales_by_tenant ON sales (tenant_id); DROP TABLE one_shop; DROP TABLE n""",
    )
    engine, port = scripted_engine(folder, 0), free_port()
    keys = (
        f'keys.t{n} = {{secret = "secret-{n}", attributes.tenant = {n}}}' for n in range(TENANTS)
    )
    settings = [
        f'home = "{folder}"\naudit.enabled = true\npipeline.trajectories = 4',
        f'engines.default = {{urls = "{engine.url}", style = "chat"}}',
        f'databases.shop = {{url = "{shop}", rows.sales = "{RULE}"}}',
    ]
    (config := folder / "marsql.toml").write_text("\n".join([*settings, *keys]))
    command = [*MARSQL, "serve", f"--config={config}", f"--port={port}"]
    url = f"http://127.0.0.1:{port}"
    with started(engine), running(command, f"{url}/readyz") as server:
        asyncio.run(ask_as_each(url, psutil.Process(server.pid)))


if __name__ == "__main__":
    for part in sys.argv[1:] or ["rule", "memory"]:
        with tempfile.TemporaryDirectory() as folder:
            {"rule": rule, "memory": memory}[part](Path(folder))
