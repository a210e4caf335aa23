"""How soon a data file is ready for queries, beside what its library alone takes to load it.

Each runs as a new process, from its start to its first result. The peer for a CSV is DuckDB's
`CREATE TABLE AS`, into a file and with no limit on its memory; for a workbook, calamine's rows.

    python -m benchmarks.files [csv [MEGABYTES]] [workbook] [limits]
"""

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

import duckdb
import psutil
import xlsxwriter

from tests.stack import MARSQL

BYTES_A_ROW = 92
ROWS = """SELECT i id, hash(i) % 100000 customer, 'Customer ' || hash(i) % 99991 "name",
    ['Oslo', 'Lisbon', 'Köln', 'New York, NY'][i % 4 + 1] city, (hash(i) % 1000000) / 100 amount,
    i % 17 quantity, DATE '2020-01-01' + (i % 2000)::INT "day",
    'A note on order ' || i || ' of ' || i % 97 note FROM range({rows}) t(i)"""


def timed(*command, home):
    """Its seconds, and the most memory of any one of its processes in MiB."""
    started, most = time.perf_counter(), 0
    environment = os.environ | {"MARSQL_HOME": str(home)}
    process = psutil.Popen(list(map(str, command)), env=environment, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            most = max(most, *(each.memory_info().rss for each in [process, *process.children()]))
        time.sleep(0.05)
    return process.returncode, f"{time.perf_counter() - started:.2f} s, {most / 2**20:.0f} MiB"


def report(name, *command, home, status=0):
    ended, figures = timed(*command, home=home)
    assert ended == status, (name, ended)
    print(f"{name}: {figures}", flush=True)


def csv(folder, megabytes=1000):
    file, rows = folder / "orders.csv", megabytes * 10**6 // BYTES_A_ROW
    duckdb.sql(f"COPY ({ROWS.format(rows=rows)}) TO '{file}'")
    print(f"A CSV of {file.stat().st_size / 1e6:,.0f} MB, with {rows:,} rows")
    create = f"CREATE TABLE t AS FROM '{file}'"
    load = f"import duckdb; duckdb.connect('{folder}/peer').execute({create!r})"
    report("DuckDB alone", sys.executable, "-c", load, home=folder)
    query = "SELECT count(*), sum(amount), max(day) FROM orders"
    for name in "marsql", "marsql again":
        report(name, *MARSQL, "sql", file, query, home=folder)
    [copy] = folder.glob("files/*/*/*.parquet")
    report(
        "marsql on it as Parquet",
        *MARSQL,
        "sql",
        copy.rename(folder / "orders.parquet"),
        query,
        home=folder,
    )


def workbook(folder):
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd"}
    with xlsxwriter.Workbook(file := folder / "sales.xlsx", options) as book:
        sheet = book.add_worksheet("orders")
        sheet.write_row(
            0, 0, ["id", "customer", "name", "city", "amount", "quantity", "day", "note"]
        )
        for n in range(1, 200_001):
            day = date(2020, 1, 1) + timedelta(n % 2000)
            sheet.write_row(
                n, 0, [n, n % 997, f"Customer {n % 991}", "Oslo", n / 100, n % 17, day, f"Note {n}"]
            )
    print("A workbook of 200,000 rows and 8 columns")
    opened = f"c.load_workbook('{file}', load_merged_cells=True)"
    load = f"import python_calamine as c; {opened}.get_sheet_by_index(0).to_python()"
    report("calamine alone", sys.executable, "-c", load, home=folder)
    report("marsql", *MARSQL, "sql", file, "SELECT count(*) FROM orders", home=folder)


def limits(folder):
    with (huge := folder / "huge.csv").open("w") as file:
        file.truncate(21 * 2**30)
    (wide := folder / "wide.csv").write_text(("x," * 5000 + "\n") * 100)
    (many := folder / "many").mkdir()
    for number in range(1001):
        (many / f"{number}.csv").write_text("x\n1\n")
    with (
        zipfile.ZipFile(
            packed := folder / "packed.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("xl/worksheets/sheet1.xml", "w", force_zip64=True) as sheet,
    ):
        for _ in range(2049):
            sheet.write(bytes(2**20))
    for path in huge, wide, many, packed:
        report(f"refusing {path.name}", *MARSQL, "sql", path, "SELECT 1", home=folder, status=2)


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:] if word.isdigit()]
    parts = {"csv": lambda folder: csv(folder, *sizes), "workbook": workbook, "limits": limits}
    for part in [word for word in sys.argv[1:] if not word.isdigit()] or parts:
        with tempfile.TemporaryDirectory() as made:
            parts[part](Path(made))
