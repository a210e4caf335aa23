import httpx
import pytest

from marsql_core.contracts.errors import LimitExceeded, UnknownDatabase
from marsql_core.contracts.results import SandboxQuery
from tests.sandbox.databases import NUMBERS, outcome, query, rows, run


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("""SELECT 'drop table; --' AS "update" """, [["drop table; --"]]),
        ("SELECT 1 AS [a;b], 2 AS `c;d`, 'it''s;'", [[1, 2, "it's;"]]),
        ("SELECT 1;", [[1]]),
        ("; SELECT 1;; -- done; DROP TABLE t", [[1]]),
        ("\ufeff/* DELETE; */ SELECT 1 /* never closed;", [[1]]),
        (f"{NUMBERS} SELECT i FROM n LIMIT 2", [[1], [2]]),
        ("SELECT sum(id) OVER (ORDER BY id) FROM t", [[1], [3], [6]]),
        ("VALUES (1, 2), (3, 4)", [[1, 2], [3, 4]]),
        ("SELECT value FROM json_each('[4, 5]')", [[4], [5]]),
        ("SELECT x FROM t WHERE x LIKE '%a%' AND x != ':name'", [["apple"], ["pear"]]),
        ("WITH t AS (SELECT 9) SELECT * FROM t", [[9]]),
        ("SELECT replace(x, 'f', 'b') FROM v WHERE x = \"fig\"", [["big"]]),
        ("SELECT body FROM notes WHERE notes MATCH 'ripe'", [["ripe fruit"]]),
        ("SELECT body FROM old_notes WHERE body MATCH 'ripe'", [["ripe fruit"]]),
        ("SELECT id FROM boxes WHERE low < 0.5", [[7]]),
        ("SELECT name FROM pragma_table_info('t')", [["id"], ["x"]]),
        ("PRAGMA user_version", [[0]]),
        ("SELECT name FROM sqlite_master WHERE type = 'view'", [["v"]]),
    ],
)
async def test_a_reading_query_runs(sandbox, sql, expected):
    assert await rows(sandbox, sql) == expected


async def test_columns_with_one_name_are_both_kept(sandbox):
    result = await run(sandbox, "SELECT a.id, b.id FROM t a JOIN t b ON b.id = a.id + 2")
    assert [column.name for column in result.columns] == ["id", "id"]
    assert result.rows == [[1, 3]]


async def test_awkward_values_are_valid_json(sandbox):
    sql = "SELECT 1e999, -1e999, 9007199254740993, x'00ff', CAST(x'ff' AS TEXT), NULL, 2.0"
    [row] = await rows(sandbox, sql)
    assert row == ["Infinity", "-Infinity", 9007199254740993, "AP8=", "\ufffd", None, 2.0]
    assert type(row[-1]) is float


async def test_a_column_has_the_type_that_its_values_show(sandbox):
    sql = "VALUES (1, 1, 'a', x'00', 1, NULL), (NULL, 1.5, 'b', NULL, 'a', NULL)"
    types = [column.type for column in (await run(sandbox, sql)).columns]
    assert types == ["integer", "float", "text", "bytes", "unknown", "unknown"]


@pytest.mark.parametrize(
    ("sql", "code", "message"),
    [
        ("SELEC 1", "syntax_error", 'near "SELEC": syntax error'),
        ("SELECT 'open; DROP TABLE t", "syntax_error", "unrecognized token"),
        ("SELECT * FROM", "syntax_error", "incomplete input"),
        ("SELECT * FROM nowhere", "unknown_table", "no such table: nowhere"),
        ("SELECT y FROM t", "unknown_column", "no such column: y"),
        ("SELECT year(x) FROM t", "unknown_function", "no such function: year"),
        ("SELECT id FROM t a, t b", "ambiguous_column", "ambiguous column name: id"),
        ("SELECT json('{')", "query_failed", "malformed JSON"),
        ("SELECT json_extract('1', CAST(x'ff' AS TEXT))", "query_failed", "JSON path"),
        ("SELECT :name", "query_failed", "binding"),
        ("SELECT 1\0", "query_failed", "null character"),
        ("", "empty_query", "no SQL"),
        (" ; -- nothing", "empty_query", "no SQL"),
    ],
)
async def test_a_mistake_is_an_error_with_the_databases_own_message(sandbox, sql, code, message):
    result = await run(sandbox, sql)
    assert outcome(result) == ("error", code)
    assert message in result.error.message


async def test_a_whole_result_is_counted_and_fingerprinted_whatever_max_rows_is(sandbox):
    results = [await run(sandbox, "SELECT id FROM t", max_rows=most) for most in (0, 2, 3)]
    assert [len(result.rows) for result in results] == [0, 2, 3]
    assert [result.truncated for result in results] == [True, True, False]
    assert {result.total_rows for result in results} == {3}
    assert results[0].fingerprint == results[1].fingerprint == results[2].fingerprint is not None


async def test_a_preview_stops_reading_at_max_rows(sandbox):
    result = await run(sandbox, f"{NUMBERS} SELECT i FROM n", max_rows=2, mode="preview")
    assert (result.rows, result.truncated) == ([[1], [2]], True)
    assert (result.total_rows, result.fingerprint) == (None, None)


async def test_a_preview_that_reaches_the_end_knows_its_count(sandbox):
    result = await run(sandbox, "SELECT id FROM t", max_rows=3, mode="preview")
    assert (result.truncated, result.total_rows, result.fingerprint) == (False, 3, None)


async def test_an_empty_result_keeps_its_columns(sandbox):
    result = await run(sandbox, "SELECT x FROM t WHERE 0")
    assert result.empty
    assert [column.name for column in result.columns] == ["x"]


@pytest.mark.parametrize("prefix", ["", "EXPLAIN QUERY PLAN "])
async def test_explain_gives_the_plan_and_does_not_run_the_query(sandbox, prefix):
    plan = await rows(sandbox, f"{prefix}{NUMBERS} SELECT count(*) FROM n", explain=True)
    assert "RECURSIVE STEP" in [step[-1] for step in plan]


async def test_a_batch_answers_in_order_and_a_failure_costs_only_itself(sandbox):
    queries = [query(f"SELECT {number}") for number in range(100)]
    results = await sandbox.execute_batch([query("SELEC"), *queries, query("DROP TABLE t")])
    assert (results[0].status, results[-1].status) == ("error", "refused")
    assert [result.rows for result in results[1:-1]] == [[[number]] for number in range(100)]
    assert await sandbox.execute_batch([]) == []


@pytest.mark.parametrize(
    ("queries", "limit"),
    [
        ([query("SELECT '" + "é" * 2**17 + "'")], "sql_bytes"),
        ([query("SELECT 1", timeout_s=601)], "max_query_timeout_s"),
        ([query("SELECT 1", max_rows=10**6 + 1)], "max_rows"),
        ([query("SELECT 1")] * 1025, "batch_queries"),
    ],
)
async def test_a_request_past_a_limit_is_refused_by_the_limits_name(sandbox, queries, limit):
    with pytest.raises(LimitExceeded, match=f"limits.{limit}"):
        await sandbox.execute_batch(queries)


async def test_an_unknown_name_is_answered_with_the_known_ones(sandbox, shop):
    with pytest.raises(UnknownDatabase, match="Known: db"):
        await sandbox.execute(SandboxQuery(database=str(shop), sql="SELECT 1"))


async def test_the_catalogue_lists_and_describes_each_database(sandbox):
    await sandbox.ready()
    assert [(each.name, each.dialect) for each in await sandbox.databases()] == [("db", "sqlite")]
    assert list((await sandbox.schema("db")).column_names()) == [
        *("t", "v"),
        *("notes", "old_notes", "boxes"),
    ]


def test_a_failed_query_is_http_200_and_an_unknown_field_is_not(url):
    body = {"database": "db", "sql": "DROP TABLE t"}
    assert httpx.post(f"{url}/v1/execute", json=body).status_code == 200
    assert httpx.post(f"{url}/v1/execute", json=body | {"rows": 1}).status_code == 422
