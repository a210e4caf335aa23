"""Queries a second on Spider dev's gold queries: the sandbox over HTTP, beside its peers.

Every query's text is unique, so neither a cache nor merging helps. The peers live in an environment
of their own, made by `make .venv-peers`.

    python -m benchmarks.sandbox_throughput SPIDER_FOLDER [PEERS_FOLDER]
"""

import itertools
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

import uvloop

from benchmarks.load import request, send_all
from tests.servers import free_port, running

ROUNDS = 5
CLIENTS = 16
BATCH = ROLLOUTS = 256

Queries = list[tuple[str, str]]
_serial = itertools.count()

SKYRL = """
import json, sys, time
from skyrl_gym.tools.sql import SQLCodeExecutorToolGroup
tool, queries = SQLCodeExecutorToolGroup(sys.argv[1]), json.load(sys.stdin)
tool.sql(*queries[0], 1)
started = time.perf_counter()
for database, sql in queries:
    assert "Error executing" not in tool.sql(database, sql, 1)
print(time.perf_counter() - started)
"""


def over_http(port: int, requests: list[bytes], clients: int, check: Callable) -> float:
    started = time.perf_counter()
    replies = uvloop.run(send_all(port, requests, clients))
    seconds = time.perf_counter() - started
    assert all(status == 200 and check(json.loads(body)) for status, body, _ in replies)
    return seconds


def contenders(folder: Path, peers: Path, ours: int, datasette: int) -> dict[str, Callable]:
    def bare_sqlite(queries: Queries) -> float:
        connections = {
            name: sqlite3.connect(folder / name / f"{name}.sqlite") for name, _ in queries
        }
        started = time.perf_counter()
        for name, sql in queries:
            connections[name].execute(sql).fetchall()
        return time.perf_counter() - started

    def skyrl(queries: Queries) -> float:
        command = [peers / "bin/python", "-c", SKYRL, folder]
        return float(subprocess.check_output(command, input=json.dumps(queries), text=True))

    def batches(queries: Queries) -> float:
        bodies = [{"database": name, "sql": sql} for name, sql in queries]
        requests = [
            request("/v1/execute/batch", {"queries": bodies[start : start + BATCH]})
            for start in range(0, len(bodies), BATCH)
        ]
        return over_http(ours, requests, 2, lambda r: all(x["fingerprint"] for x in r["results"]))

    def singles(queries: Queries, clients: int = CLIENTS) -> float:
        requests = [request("/v1/execute", {"database": db, "sql": sql}) for db, sql in queries]
        return over_http(ours, requests, clients, lambda result: result["fingerprint"])

    def datasette_singles(queries: Queries) -> float:
        requests = [request(f"/{db}.json?{urlencode({'sql': sql})}") for db, sql in queries]
        return over_http(datasette, requests, CLIENTS, lambda reply: reply["ok"])

    return {
        "sqlite3, in process": bare_sqlite,
        "skyrl-gym, in process": skyrl,
        "marsql, batches": batches,
        "Datasette, single": datasette_singles,
        "marsql, single": singles,
        f"marsql, {ROLLOUTS} rollouts": partial(singles, clients=ROLLOUTS),
    }


def main(spider: Path, peers: Path = Path(".venv-peers")) -> None:
    examples = json.loads((spider / "dev.json").read_text())
    gold = [
        (e["db_id"], e["query"]) for e in examples if (spider / "database" / e["db_id"]).exists()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in {name for name, _ in gold}:  # copied, since skyrl-gym opens them to write
            shutil.copytree(spider / "database" / name, folder / name)
        ours, theirs = free_port(), free_port()
        serve = [sys.executable, "-m", "marsql", "serve", "sandbox", "--db-dir", folder]
        datasette = [peers / "bin/datasette", *folder.glob("*/*.sqlite")]
        with (
            running([*serve, f"--port={ours}"], f"http://127.0.0.1:{ours}/readyz"),
            running([*datasette, f"--port={theirs}"], f"http://127.0.0.1:{theirs}/-/versions.json"),
        ):
            runs = contenders(folder, peers, ours, theirs)
            rates: dict[str, list[float]] = {name: [] for name in runs}
            for _ in range(ROUNDS + 1):  # in turns, so that a slow moment hits all alike
                for name, run in runs.items():
                    unique = [(db, f"{sql.strip('; ')} /* {next(_serial)} */") for db, sql in gold]
                    rates[name].append(len(gold) / run(unique))
    median = {name: statistics.median(each[1:]) for name, each in rates.items()}
    print(f"{len(gold)} queries; the median of {ROUNDS} rounds after one to warm up")
    for name, rate in median.items():
        print(f"{name:24}{rate:7,.0f} a second")
    print(f"batches: {median['marsql, batches'] / median['skyrl-gym, in process']:.1f} x skyrl-gym")
    print(f"single:  {median['marsql, single'] / median['Datasette, single']:.1f} x Datasette")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
