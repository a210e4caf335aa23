import csv
import re
from collections import defaultdict

import pytest

import marsql
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_core.sql.dialects import DIALECTS
from marsql_sandbox.sandbox import LocalSandbox
from tests.needs import shared_data
from tests.sandbox.databases import rows, run
from tests.sandbox.engines.engines import PG, on
from tests.scripted import explore, solution


def alternatives(gold):
    """In Defog's gold, `{a, b}` is any of those columns, and a later `{}` repeats the choice."""
    for sql in filter(str.strip, gold.split(";")):
        if choice := re.search(r"\{([^}]+)\}", sql):
            for chosen in (*choice[1].split(","), choice[1]):
                yield sql.replace(choice[0], chosen).replace("{}", chosen)
        else:
            yield sql


@on(PG)
@pytest.mark.slow
async def test_every_defog_query_runs_on_its_dump(engine):
    queries = defaultdict(set)
    for file in shared_data("defog/questions").glob("*.csv"):
        for row in csv.DictReader(file.read_text().splitlines(keepends=True)):
            queries[row["db_name"]].update(alternatives(row["query"]))
    assert len(queries) == 11
    failures = {}
    for name, each in queries.items():
        url = engine.server.create(
            name, shared_data(f"defog/databases/{name}/{name}.sql").read_text()
        )
        sandbox = LocalSandbox({"db": DatabaseSettings(url=url)}, Limits())
        try:
            assert (await sandbox.schema("db")).tables
            failures |= {sql: error for sql in each if (error := (await run(sandbox, sql)).error)}
        finally:
            await sandbox.aclose()
    assert not failures


@on(PG)
async def test_chinook_is_described_and_queried(engine, open_sandbox):
    dump = shared_data("chinook/Chinook_PostgreSql.sql").read_text()
    sandbox = open_sandbox(engine.create(dump.partition("\\c chinook;")[2])[1])
    tables = (await sandbox.schema("db")).tables
    assert (len(tables), sum(len(table.foreign_keys) for table in tables)) == (11, 11)
    assert await rows(sandbox, "SELECT sum(total) FROM invoice") == [["2328.60"]]


def test_the_whole_pipeline_answers_in_the_dialect(engine, cast):
    cast.stage([explore("SELECT y FROM t"), solution("SELECT x FROM t WHERE id = 2")])
    with marsql.connect(engine.shop, engine_url=cast.url, trajectories=2) as connection:
        answer = connection.ask("Which fruit is second?")
    assert answer.result.rows == [["pear"]]
    assert DIALECTS[engine.dialect].title in str(cast.calls)
