"""100,000 mixed queries with time-outs and worker kills: memory, open files and the files' bytes.

Linux only, since it reads /proc.

    python -m benchmarks.sandbox_soak SPIDER_FOLDER
"""

import hashlib
import json
import os
import random
import re
import shutil
import signal
import sys
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx

from tests.servers import free_port, running

QUERIES, BATCH, REPORTS = 100_000, 250, 5
KILL_EVERY_S = 1.0
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n{})"
FAULTS = ["DROP TABLE singer", "VACUUM INTO 'x'", "SELEC", "SELECT zeroblob(2000000000)"]


def workers(server: int) -> list[int]:
    lists = Path(f"/proc/{server}/task").glob("*/children")
    return [int(pid) for children in lists for pid in children.read_text().split()]


def mebibytes(pid: int, field: str = "VmRSS") -> float:
    with suppress(OSError, TypeError):  # a worker that was just killed
        return (
            int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024
        )
    return 0


def digests(folder: Path) -> dict[Path, bytes]:
    return {p: hashlib.sha256(p.read_bytes()).digest() for p in folder.rglob("*") if p.is_file()}


def soak(http: httpx.Client, server: int, gold: list[dict]) -> None:
    dice, outcomes, done = random.Random(0), Counter(), threading.Event()

    def query(number: int) -> dict:
        example, roll = dice.choice(gold), dice.random()
        sql = example["query"] if roll > 0.1 else dice.choice(FAULTS)
        if roll < 0.002:
            endless = f"{NUMBERS.format('')} SELECT count(*) + {number} FROM n"
            return {"database": example["db_id"], "sql": endless, "timeout_s": 0.1}
        return {"database": example["db_id"], "sql": f"/* {number} */ {sql}"}

    def kill_workers() -> None:
        while not done.wait(KILL_EVERY_S):
            with suppress(OSError, IndexError):
                os.kill(random.choice(workers(server)), signal.SIGKILL)
                outcomes["(workers killed)"] += 1

    killer = threading.Thread(target=kill_workers)
    killer.start()
    try:
        print("queries  server MiB  open files  workers  largest worker MiB")
        for start in range(0, QUERIES, BATCH):
            batch = {"queries": [query(number) for number in range(start, start + BATCH)]}
            results = (
                http.post("/v1/execute/batch", json=batch).raise_for_status().json()["results"]
            )
            outcomes.update(r["error"]["code"] if r["error"] else "ok" for r in results)
            if (start + BATCH) % (QUERIES // REPORTS) == 0:
                files, sizes = (
                    len(list(Path(f"/proc/{server}/fd").iterdir())),
                    [*map(mebibytes, workers(server))],
                )
                print(
                    f"{start + BATCH:7,} {mebibytes(server):11.0f} {files:11} {len(sizes):8} "
                    f"{max(sizes):19.0f}"
                )
    finally:
        done.set()
        killer.join()
    print(dict(outcomes))


def main(spider: Path) -> None:
    examples = json.loads((spider / "dev.json").read_text())
    gold = [example for example in examples if (spider / "database" / example["db_id"]).exists()]
    with tempfile.TemporaryDirectory() as scratch:
        folder, port = Path(scratch), free_port()
        for name in {example["db_id"] for example in gold}:
            shutil.copyfile(
                spider / "database" / name / f"{name}.sqlite", folder / f"{name}.sqlite"
            )
        before, url = digests(folder), f"http://127.0.0.1:{port}"
        serve = [sys.executable, "-m", "marsql", "serve", "sandbox", "--db-dir=.", f"--port={port}"]
        with (
            running(serve, f"{url}/readyz", cwd=folder) as server,
            httpx.Client(base_url=url, timeout=600) as http,
        ):
            soak(http, server.pid, gold)
            sql = f"{NUMBERS.format(' LIMIT 5000000')} SELECT i, 'row ' || i FROM n"
            body = {"database": gold[0]["db_id"], "sql": sql, "timeout_s": 300}
            result = http.post("/v1/execute", json=body).json()
            peak = max(mebibytes(pid, "VmHWM") for pid in workers(server.pid))
        print(f"{len(result['rows']):,} of {result['total_rows']:,} rows; peak {peak:.0f} MiB")
        print("Files:", "unchanged" if digests(folder) == before else "CHANGED")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
