"""Scoring one system on Spider dev, whole command included, at 1 and 10 times the size.

The peer is the floor: the same pairs on bare `sqlite3` connections, compared as sets.

    python -m benchmarks.scoring SPIDER_FOLDER PREDICTIONS
"""

import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

REPEATS = 3


def marsql(predictions: Path, questions: Path, databases: Path, metric: str) -> tuple[float, float]:
    """Seconds, and the peak MiB of the largest process."""
    command = [sys.executable, "-m", "marsql", "eval", "score", predictions, "--skip-missing"]
    flags = ["--questions", questions, "--db-dir", databases, "--metric", metric]
    started = time.perf_counter()
    process = subprocess.Popen([*command, *flags], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def bare_sqlite(examples: list[dict], predicted: list[str], databases: Path) -> float:
    started = time.perf_counter()
    for example, sql in zip(examples, predicted, strict=True):
        path = databases.resolve() / example["db_id"] / f"{example['db_id']}.sqlite"
        with (
            suppress(sqlite3.Error),
            closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db,
        ):
            _ = set(db.execute(sql)) == set(db.execute(example["query"]))
    return time.perf_counter() - started


def main(spider: Path, predictions: Path) -> None:
    examples = json.loads((spider / "dev.json").read_text())
    predicted = [line.split("\t")[0] for line in predictions.read_text().splitlines()]
    for times in (1, 10):
        # Each copy has texts of its own, so that none is saved a query.
        many = [e | {"query": f"/*{n}*/ {e['query']}"} for n in range(times) for e in examples]
        lines = [f"/*{n}*/ {sql}" for n in range(times) for sql in predicted]
        with tempfile.TemporaryDirectory() as folder:
            files = Path(folder, "predicted.sql"), Path(folder, "questions.json")
            files[0].write_text("\n".join(lines))
            files[1].write_text(json.dumps(many))
            for metric in ("bird", "spider"):
                runs = [marsql(*files, spider / "database", metric) for _ in range(REPEATS)]
                seconds, memory = map(statistics.median, zip(*runs, strict=True))
                print(f"{times:2}x  {metric:8} {seconds:5.1f} s  {memory:4.0f} MiB")
        print(f"{times:2}x  sqlite3  {bare_sqlite(many, lines, spider / 'database'):5.1f} s")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
