"""`marsql learn` on 500 tables, one of which has 5 million rows, beside one plain read of them all.

python -m benchmarks.profiling
"""

import sqlite3
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import closing, suppress
from itertools import pairwise
from pathlib import Path

import psutil

TABLES, LONGEST, OTHERS = 500, 5_000_000, 2_000


def create(path):
    """Each table refers to the one before it, and does not declare that."""
    names = [f"kind_{chr(97 + n // 26)}{chr(97 + n % 26)}x" for n in range(TABLES)]
    with closing(sqlite3.connect(path)) as database:
        for parent, name in zip(["none", *names], names, strict=False):
            database.executescript(f"""
                CREATE TABLE {name} (id INTEGER PRIMARY KEY, {parent}_id INTEGER, name TEXT,
                    status TEXT, amount REAL, seats INTEGER, created TEXT, details TEXT);
                WITH RECURSIVE each (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM each
                    WHERE n < {LONGEST if name == names[-1] else OTHERS})
                INSERT INTO {name} SELECT n, n * 7 % {OTHERS} + 1, 'Item ' || n,
                    'state ' || (n % 5), NULLIF(n % 997, 0) / 4.0, n % 12,
                    date('2020-01-01', (n % 1500) || ' days'),
                    json_object('size', n % 9) FROM each;""")
    return names


def learn(path, folder):
    """Its seconds, and the peak memory of it and its workers together."""
    flags = "--out", folder, "--no-model", "--questions", "0"
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "marsql", "learn", path, *flags])
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.1)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, "marsql learn")
    return time.perf_counter() - started, peak


def main():
    with tempfile.TemporaryDirectory() as scratch:
        names = create(path := Path(scratch) / "wide.sqlite")
        started = time.perf_counter()
        with closing(sqlite3.connect(path)) as database:
            rows = sum(1 for name in names for _ in database.execute(f"SELECT * FROM {name}"))
        print(f"one read of all {rows:,} rows: {time.perf_counter() - started:.1f} s")
        seconds, peak = learn(path, scratch)
        joins = tomllib.loads((Path(scratch) / "knowledge.toml").read_text())["joins"]
    right = sum(joins.get(f"{b}.{a}_id") == f"{a}.id" for a, b in pairwise(names))
    print(f"marsql learn: {seconds:.1f} s, {peak / 2**20:.0f} MiB")
    print(f"{right} of the {TABLES - 1} joins, and {len(joins) - right} others")


if __name__ == "__main__":
    main()
