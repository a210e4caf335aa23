"""Whole commands on a warm cache, with an instant engine, beside the libraries that they import.

python -m benchmarks.startup
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from marsql.sample import create_sample
from tests.stack import scripted_engine, started

ROUNDS = 5
FOR_SQL = "import asyncio, sqlite3, typer, rich.table; from pydantic import BaseModel"
FOR_ASK = f"{FOR_SQL}; import aiohttp, httpx, jinja2, numpy, sqlalchemy, sqlglot"


def seconds(arguments, home):
    began, environment = time.perf_counter(), os.environ | {"MARSQL_HOME": str(home)}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - began


def main(folder):
    sample, engine = create_sample(folder), scripted_engine(folder, 0)
    commands = {
        "marsql sql": ["-m", "marsql", "sql", sample, "SELECT COUNT(*) FROM books"],
        "its libraries alone": ["-c", FOR_SQL],
        "marsql ask": ["-m", "marsql", "ask", sample, "What sells?", "--engine-url", engine.url],
        "its libraries alone ": ["-c", FOR_ASK],
    }
    with started(engine):
        rounds = [[seconds(each, folder) for each in commands.values()] for _ in range(ROUNDS + 1)]
    for name, times in zip(commands, zip(*rounds[1:], strict=True), strict=True):
        print(f"{name:22}{statistics.median(times):5.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
