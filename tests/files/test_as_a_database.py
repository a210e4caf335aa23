"""Files wherever a database goes: folders, changes, rules, and what a query may reach."""

import json
from contextlib import closing

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import marsql as library
from marsql_core.contracts.errors import DatabaseUnavailable, LimitExceeded
from marsql_core.contracts.users import User
from marsql_core.settings.sections import DatabaseSettings, Limits
from marsql_sandbox.sources import locate
from tests.files.samples import CELLS, CLEAN, codes, workbook
from tests.sandbox.databases import outcome, rows, run, values
from tests.sandbox.engines.engines import read
from tests.scripted import solution

JOINED = "SELECT name FROM orders JOIN visits USING (id) JOIN people USING (zip)"


@pytest.fixture
def folder(tmp_path):
    (exports := tmp_path / "exports").mkdir()
    (exports / "orders.CSV").write_text(CLEAN)
    (exports / "people.jsonl").write_text('{"zip": "00123", "pay": "n/a"}\n{"zip": "1", "pay": 5}')
    pq.write_table(pa.table({"id": [1, 3]}), exports / "visits.parquet")
    for ignored in "~$open.xlsx", ".hidden.csv", "notes.txt":
        (exports / ignored).write_text("secret\n1\n")
    return exports


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def test_a_folder_is_one_database_that_follows_its_files(folder, open_sandbox, tmp_path):
    sandbox = open_sandbox(folder, home=tmp_path / "home")
    schema = await sandbox.schema("db")
    assert (schema.dialect, [(t.name, t.kind) for t in schema.tables]) == (
        "duckdb",
        [("orders", "table"), ("people", "table"), ("visits", "table")],
    )
    assert await rows(sandbox, JOINED) == [["Ana López"]]
    assert await values(sandbox, "What did ana lopez order?") == ["Ana López"]

    def copies():
        return {path: path.lstat().st_mtime_ns for path in (tmp_path / "home").rglob("*.parquet")}

    before = copies()
    assert await rows(open_sandbox(folder, home=tmp_path / "home"), JOINED) == [["Ana López"]]
    assert copies() == before
    (folder / "orders.CSV").write_text(CLEAN.replace("Ana", "Eva"))
    for name in "a", "b":
        workbook(folder / f"{name}.xlsx", Sheet1=CELLS)
    assert await rows(sandbox, JOINED) == [["Eva López"]]
    assert len(before.items() & copies().items()) == len(before) - 1
    assert {"a_Sheet1", "b_Sheet1"} < (await sandbox.schema("db")).column_names().keys()
    (folder / "orders.CSV").write_bytes(b"\xff")
    with pytest.raises(DatabaseUnavailable, match=r"orders\.CSV is not in the encoding"):
        await run(sandbox, JOINED)


async def test_a_query_changes_no_file_and_reads_no_other(folder, open_sandbox, tmp_path):
    before, sandbox = contents(folder), open_sandbox(folder)
    source = locate("db", DatabaseSettings(url=str(folder)), Limits(), lambda: tmp_path / "cache")
    with closing(source.kind.connection_class(source)) as unguarded:
        for sql in (
            f"FROM read_text('{folder}/notes.txt')",
            f"FROM '{folder}/.hidden.csv'",
            f"FROM glob('{folder}/*')",
            f"COPY (SELECT 1) TO '{folder}/visits.parquet' (USE_TMP_FILE false)",
            f"EXPLAIN ANALYZE COPY (SELECT 1) TO '{folder}/visits.parquet'",
            "DROP VIEW orders",
            "SET enable_external_access = true",
            "INSTALL httpfs",
        ):
            assert ((await run(sandbox, sql)).status, read(unguarded, sql).status) == (
                "refused",
            ) * 2, sql
    assert contents(folder) == before


async def test_rules_hold_on_files_and_warnings_tell_nothing_hidden(folder, open_sandbox):
    sandbox = open_sandbox(folder, hide=["people.pay"], rows={"orders": "id = :tenant"})
    user = User(id="", attributes={"tenant": "3"})
    assert await rows(sandbox, "SELECT name FROM orders", user=user) == [["Cy"]]
    everything = await run(sandbox, "SELECT * FROM people")
    assert (everything.rows[0], everything.warnings) == (["00123"], [])
    assert (
        outcome(await run(sandbox, f"FROM read_parquet('{folder}/visits.parquet')"))[0] == "refused"
    )
    assert outcome(await run(sandbox, "SELECT sql FROM duckdb_views()"))[0] == "refused"


def test_a_file_of_a_ruled_folder_is_not_served_past_its_rules(marsql, folder, tmp_path):
    rules = [f"--set=databases.x.url={folder}", "--set=databases.x.hide=people.pay"]
    (tmp_path / "link.jsonl").symlink_to(folder / "people.jsonl")
    for path in folder / "people.jsonl", tmp_path / "link.jsonl", tmp_path:
        assert "whose rules would not hold" in marsql("sql", path, "SELECT 1", *rules).err


async def test_too_many_files_are_refused(folder, open_sandbox):
    with pytest.raises(LimitExceeded, match=r"limits\.folder_files"):
        await open_sandbox(folder, folder_files=2).verify("db")


def test_a_remark_on_a_file_reaches_the_answer_and_costs_no_turn(tmp_path, cast):
    book = workbook(tmp_path / "sales.xlsx", orders=[*CELLS, ["Total", None, 1221.375]])
    cast.stage([solution("SELECT sum(amount) FROM orders")])
    choices = {"trajectories": 1, "grounder": "none", "selector": "vote"}
    with library.connect(book, engine_url=cast.url, **choices) as sales:
        answer = sales.ask("What do the orders come to?")
    assert (answer.result.rows, codes(answer), len(cast.calls)) == (
        [[1221.375]],
        ["file_footer"],
        1,
    )
    assert "DuckDB" in str(cast.calls)


def test_the_command_line_queries_learns_and_scores_files(marsql, folder, tmp_path):
    (tmp_path / "days.csv").write_text("day\n03/04/2025\n")
    settled = marsql(
        "sql", tmp_path / "days.csv", "FROM days", "--set=files.date_order=dmy", "--json"
    )
    assert settled.json["rows"] == [["2025-04-03"]]
    out = tmp_path / "learned"
    assert marsql("learn", f"{folder}/", "--out", out, "--no-model", "--questions=3").status == 0
    made = [json.loads(line) for line in (out / "questions.jsonl").read_text().splitlines()]
    (predictions := tmp_path / "predictions.sql").write_text(
        "".join(f"{each['sql']}\n" for each in made)
    )
    scored = marsql(
        "eval",
        "score",
        predictions,
        "--questions",
        out / "questions.jsonl",
        "--db",
        folder,
        "--metric=business",
        "--fail-under=100",
    )
    assert (len(made), scored.status) == (3, 0), scored.err
