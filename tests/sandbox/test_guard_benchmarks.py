"""No false refusals: the public benchmarks' gold queries get past the guard and the rules."""

import csv
import json
import re
import sqlite3
from contextlib import closing

import pytest

from marsql_core.contracts.results import SandboxQuery
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sandbox import LocalSandbox
from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.wire import QueryFailure
from tests import needs
from tests.sandbox.guards import admit, restrict


def gold(file):
    questions = json.loads(needs.shared_data(file).read_text())
    return sorted({(q["db_id"], q.get("SQL") or q["query"]) for q in questions})


def files_in(folder):
    return {path.stem: path for path in needs.shared_data(folder).glob("*/*.sqlite")}


async def results(databases, queries, **options):
    sandbox = LocalSandbox(databases, Limits(batch_queries=len(queries), workers=2))
    try:
        return await sandbox.execute_batch(
            [SandboxQuery(database=name, sql=sql, **options) for name, sql in queries]
        )
    finally:
        await sandbox.aclose()


def defog():
    """Each alternative of each gold query, with all the columns that its braces offer."""
    for path in sorted(needs.shared_data("defog/questions").glob("*.csv")):
        for row in csv.DictReader(path.read_text().splitlines(keepends=True)):
            for sql in filter(str.strip, row["query"].split(";")):
                offered = re.search(r"\{(.+?)}", sql)
                yield re.sub(r"\{(.*?)}", lambda m, first=offered: m[1] or first[1], sql)


class Everything(Access):
    """Every table is there, and has a hidden column."""

    def find(self, namespace, name, exact):
        return Relation("home", name, True, ("id",), frozenset({"unrelated"}))


@pytest.mark.parametrize(
    ("file", "folder"),
    [
        ("spider/dev.json", "spider/database"),
        ("spider/train_spider.json", "spider/database"),
        ("bird/dev.json", "bird/dev_databases"),
        ("bird/train.json", "bird/train_databases"),
    ],
)
async def test_no_gold_query_is_refused_on_sqlite(file, folder):
    files = files_in(folder)
    queries = [(name, sql) for name, sql in gold(file) if name in files]
    databases = {name: DatabaseSettings(url=str(files[name])) for name, _ in queries}
    planned = await results(databases, queries, explain=True)
    assert [q for q, r in zip(queries, planned, strict=True) if r.status == "refused"] == []
    assert sum(result.ok for result in planned) > 0.95 * len(queries)


@pytest.mark.parametrize(
    ("dialect", "file"),
    [
        ("postgresql", "bird/mini_dev_postgresql.json"),
        ("mysql", "bird/mini_dev_mysql.json"),
        ("postgresql", "defog"),
    ],
)
def test_no_gold_query_is_turned_down_on_a_server_with_rules_or_without(dialect, file):
    turned_down = []
    for sql in defog() if file == "defog" else (sql for _, sql in gold(file)):
        names = frozenset(re.findall(r"\w+", sql.lower()) + re.findall(r'"(.*?)"', sql.lower()))
        try:
            restrict(admit(sql, dialect), dialect, Everything({}, names, frozenset()))
        except QueryFailure as failure:
            turned_down.append((failure.message, sql))
    assert turned_down == []


def with_a_secret_in_each_table(original, copy):
    with (
        closing(sqlite3.connect(f"{original.as_uri()}?mode=ro", uri=True)) as source,
        closing(sqlite3.connect(copy)) as target,
    ):
        target.execute("PRAGMA synchronous = OFF")
        source.backup(target)
        for [name] in target.execute(
            "SELECT name FROM sqlite_master WHERE type = 'table'"
        ).fetchall():
            if not name.startswith("sqlite_"):
                target.execute(f"ALTER TABLE \"{name}\" ADD secret DEFAULT 'x'")
    return DatabaseSettings(url=str(copy), hide=["*.secret"])


async def test_hiding_an_unrelated_column_of_every_table_changes_no_spider_result(tmp_path):
    files = files_in("spider/database")
    queries = [(name, sql) for name, sql in gold("spider/dev.json") if name in files]
    used = {name: files[name] for name, _ in queries}
    plain = {name: DatabaseSettings(url=str(path)) for name, path in used.items()}
    ruled = {
        name: with_a_secret_in_each_table(path, tmp_path / name) for name, path in used.items()
    }
    pairs = zip(queries, await results(plain, queries), await results(ruled, queries), strict=True)
    changed = [
        (query, after.error)
        for query, before, after in pairs
        if (before.fingerprint, before.columns) != (after.fingerprint, after.columns)
    ]
    assert changed == []
