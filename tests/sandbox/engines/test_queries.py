import json
from contextlib import closing

from marsql_evaluation.marking import _rows
from marsql_evaluation.metrics import RULES
from tests.sandbox.databases import outcome, rows, run
from tests.sandbox.engines.engines import (
    ALL,
    DUCK,
    MY,
    PG,
    STORING,
    TRINO,
    cases,
    connection_to,
    described,
    on,
    read,
)

UUID = "57ce9e7c-1f51-45ab-93b6-d7aecd5cefea"


@cases(
    "sql, expected",
    (ALL, """SELECT 'drop table; --' AS "update" """, [["drop table; --"]]),
    (ALL, "SELECT 1;", [[1]]),
    (ALL, "SELECT '年;' a, DATE '2020-02-03' a /* ; */; -- last;", [["年;", "2020-02-03"]]),
    (ALL, "SELECT id, CAST(NULL AS date) FROM t ORDER BY x --", [[n, None] for n in (1, 3, 2)]),
    (ALL, "-- first\n/* second */ (SELECT 1); -- last", [[1]]),
    (ALL, "WITH a AS (SELECT 1 p), b AS (SELECT 2 q) SELECT * FROM a, b", [[1, 2]]),
    (
        STORING,  # Trino goes 10 deep
        "WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2000)"
        " SELECT max(i) FROM r",
        [[2000]],
    ),
    (ALL, "SELECT rank() OVER (ORDER BY x) FROM t ORDER BY id", [[1], [3], [2]]),
    (ALL, "VALUES (1, 'a')", [[1, "a"]]),
    (ALL, "SELECT CAST(EXTRACT(YEAR FROM DATE '2020-02-03') AS integer)", [[2020]]),
    (
        ALL,
        "SELECT ':name', '%s', '?', '$1' FROM t WHERE x LIKE '%ig%'",
        [[":name", "%s", "?", "$1"]],
    ),
    (ALL, "SELECT a.id, b.id FROM t a, t b WHERE a.id = 1 AND b.id = 2", [[1, 2]]),
    (PG + DUCK, "SELECT '7'::int", [[7]]),
    (PG + DUCK, "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY id) FROM t", [[2.0]]),
    (PG + DUCK, """SELECT key FROM json_each('{"a": 1}')""", [["a"]]),
    (PG + DUCK, r"SELECT 'a\'", [["a\\"]]),
    (MY, r"""SELECT 'a\'', "b" """, [["a'", "b"]]),
    (DUCK, "PIVOT t ON x USING max(id)", [[1, 3, 2]]),
    (DUCK, "FROM v LIMIT 1", [["apple"]]),
)
async def test_a_read_runs_as_it_is_written(shop, sql, expected):
    assert await rows(shop, sql) == expected


@cases(
    "expression, kind, value",
    (ALL, "9007199254740993", "integer", 9007199254740993),
    (ALL, "CAST(1.50 AS decimal(5, 2))", "decimal", "1.50"),
    (ALL, "CAST(0.0000001 AS decimal(20, 8))", "decimal", "0.00000010"),
    (ALL, "'年'", "text", "年"),
    (ALL, "CAST(NULL AS date)", "date", None),
    (ALL, "DATE '2020-02-03'", "date", "2020-02-03"),
    (ALL, "TIME '04:05:06.5'", "time", "04:05:06.500000"),
    (ALL, "TIMESTAMP '2020-02-03 04:05:06'", "timestamp", "2020-02-03T04:05:06"),
    (PG + DUCK, "true", "boolean", True),
    (PG + DUCK, "'NaN'::float8", "float", "NaN"),
    (PG + DUCK, "'-Infinity'::float8", "float", "-Infinity"),
    (PG + DUCK, "'infinity'::date", "date", "Infinity"),
    (PG + DUCK, "'-infinity'::timestamp", "timestamp", "-Infinity"),
    (PG + DUCK, "'12000-01-02'::date", "date", "+12000-01-02"),
    (PG + DUCK, "make_date(1, 1, 1) - 367", "date", "-0001-12-31"),
    (PG + DUCK, "TIME '24:00:00'", "time", "24:00:00"),
    (PG + DUCK, "interval '1 day'", "interval", "P1D"),
    (PG + DUCK, "interval '0 days'", "interval", "PT0S"),
    (PG + DUCK, "interval '14 months 3 days 10.25 seconds'", "interval", "P1Y2M3DT10.25S"),
    (PG + DUCK, "interval '-90 minutes'", "interval", "-PT1H30M"),
    (PG + DUCK, "interval '1 month -1 day'", "interval", "P1M-1D"),
    (PG + DUCK, f"'{UUID}'::uuid", "text", UUID),
    (PG + DUCK, "ARRAY[ARRAY[1.5, NULL]]", "json", [["1.5", None]]),
    (PG + DUCK, "ARRAY[DATE '2020-02-03']", "json", ["2020-02-03"]),
    (PG + DUCK, """'{"a": [1, null]}'::json""", "json", {"a": [1, None]}),
    (PG, "(repeat('[', 2000) || repeat(']', 2000))::json", "json", "[" * 2000 + "]" * 2000),
    (PG, r"""'"\ud800"'::json""", "json", r'"\ud800"'),
    (PG, "'NaN'::numeric", "decimal", "NaN"),
    (PG, "TIMESTAMPTZ '2020-02-03 04:05+01'", "timestamp", "2020-02-03T03:05:00+00:00"),
    (PG, "int4range(1, 3)", "text", "[1,3)"),
    (PG, "ROW(1, 'a')", "text", "(1,a)"),
    (PG, r"'\x00ff'::bytea", "bytes", "AP8="),
    (MY, "x'00ff'", "bytes", "AP8="),
    (MY, "TIME '-100:00:01'", "time", "-P4DT4H1S"),
    (MY, "CAST('0000-00-00' AS date)", "date", "0000-00-00"),
    (DUCK, "unhex('00ff')", "bytes", "AP8="),
    (TRINO, "from_hex('00ff')", "bytes", "AP8="),
    (TRINO, "-infinity()", "float", "-Infinity"),
    (TRINO, f"DECIMAL '{'9' * 30}.12345678'", "decimal", f"{'9' * 30}.12345678"),
    (
        TRINO,
        "TIMESTAMP '2020-02-03 04:05:06.123456789'",
        "timestamp",
        "2020-02-03T04:05:06.123456789",
    ),
    (TRINO, "TIMESTAMP '2020-07-03 04:05 Europe/Oslo'", "timestamp", "2020-07-03T04:05:00+02:00"),
    (TRINO, "INTERVAL '-14' MONTH", "interval", "-P1Y2M"),
    (TRINO, "INTERVAL '-90' MINUTE", "interval", "-PT1H30M"),
    (TRINO, """JSON '{"a": [1, null]}'""", "json", {"a": [1, None]}),
    (TRINO, "ROW(1, MAP(ARRAY[2], ARRAY[DATE '2020-02-03']))", "json", [1, {"2": "2020-02-03"}]),
    (
        TRINO,
        "CAST(ROW(ARRAY[1.50, NULL]) AS ROW(p ARRAY(decimal(3, 2))))",
        "json",
        {"p": ["1.50", None]},
    ),
    (DUCK, "1e999", "float", "Infinity"),
    (DUCK, "MAP {1: {'a': [uuid '" + UUID + "']}}", "json", {"1": {"a": [UUID]}}),
)
async def test_a_value_is_valid_json_of_its_declared_type(shop, expression, kind, value):
    result = await run(shop, f"SELECT {expression}")
    assert json.loads(result.model_dump_json())["rows"] == [[value]], result.error
    assert result.columns[0].type == kind
    exact = await run(shop, f"SELECT {expression}", mode="exact")
    assert len(set(_rows(exact, RULES["bird"]))) == 1


@cases(
    "left, right, equal",
    (ALL, "1", "CAST(1 AS decimal(5, 2))", True),
    (ALL, "DATE '2020-02-03'", "'2020-02-03'", False),
    (PG + DUCK, "0.5", "0.5::float8", True),
    (PG + DUCK, "0.1", "0.1::float8", False),
    (PG + DUCK, "ARRAY[1.0]", "ARRAY[true]", True),
    (PG + DUCK, "interval '1 month'", "interval '720 hours'", True),
    (PG + DUCK, """'{"a": 1, "b": 2}'::json""", """'{"b": 2.0, "a": 1}'::json""", True),
    (PG + DUCK, """'{"float": "inf"}'::json""", "'Infinity'::float8", False),
)
async def test_the_fingerprint_and_the_scorer_agree_on_equality(shop, left, right, equal):
    first, second = [await run(shop, f"SELECT {each}") for each in (left, right)]
    assert (first.fingerprint == second.fingerprint) == equal
    first, second = [await run(shop, f"SELECT {each}", mode="exact") for each in (left, right)]
    assert (_rows(first, RULES["bird"]) == _rows(second, RULES["bird"])) == equal


async def test_the_present_moment_has_a_timestamp_and_a_time(shop):
    result = await run(shop, "SELECT now(), current_time")
    assert [column.type for column in result.columns] == ["timestamp", "time"]


@on(MY)
def test_bits_are_a_number_however_they_are_computed(engine):
    # The bytes of 12594 read as the digits "12".
    _, url = engine.create(
        "CREATE TABLE b (flag BIT(1), mask BIT(16)); INSERT INTO b VALUES (1, 12594)"
    )
    forms = [
        "flag, mask FROM b",
        "max(flag), max(mask) FROM b",
        "max(flag), max(mask) FROM b GROUP BY flag",
        "coalesce(flag), (SELECT mask FROM b) FROM b",
        "flag, mask FROM b UNION SELECT flag, mask FROM b",
        "max(flag) OVER (), max(mask + 0) OVER () FROM b",
    ]
    with closing(connection_to(url)) as connection:
        found = {form: read(connection, f"SELECT {form}").rows for form in forms}
    assert found == {form: [[1, 12594]] for form in forms}
    assert [column["examples"] for column in described(url)["b"]["columns"]] == [[1], [12594]]


@on(PG)
def test_text_that_is_not_utf8_is_replaced_and_stays_distinct(engine):
    engine.server.run(None, "CREATE DATABASE raw ENCODING SQL_ASCII TEMPLATE template0")
    connection = connection_to(engine.server.url("raw"))
    first, second = (read(connection, rf"""SELECT E'é\x{n}' AS "年" """) for n in ("ff", "fe"))
    connection.close()
    assert (first.columns[0].name, first.rows) == ("年", [["é\ufffd"]])
    assert first.fingerprint != second.fingerprint


@cases(
    "sql, code",
    (ALL, "SELECT * FROM nowhere", "unknown_table"),
    (ALL, "SELECT * FROM nowhere.t", "unknown_table"),
    (ALL, "SELECT nothing_ FROM t", "unknown_column"),
    (ALL, "SELECT t.nothing_ FROM t", "unknown_column"),
    (ALL, "SELECT nothing_(1)", "unknown_function"),
    (ALL, "SELECT id FROM t a, t b", "ambiguous_column"),
    (ALL, "SELECT 1 +", "syntax_error"),
    (ALL, "Sure! SELECT 1", "syntax_error"),
    (ALL, "SELECT 1\0; DROP TABLE t", "syntax_error"),
    (ALL, " ; -- nothing", "empty_query"),
    (ALL, "SELECT (SELECT id FROM t)", "query_failed"),
    (PG + DUCK, "SELECT CAST(x AS integer) FROM t", "query_failed"),
    (PG + DUCK, "SELECT $1", "query_failed"),
)
def test_a_mistake_has_the_same_code_on_every_engine(unguarded, sql, code):
    assert outcome(read(unguarded, sql)) == ("error", code)
    assert read(unguarded, "SELECT 1").rows == [[1]]


def test_an_error_suggests_no_name_since_that_could_be_hidden(unguarded):
    assert "id" not in read(unguarded, "SELECT ie FROM t").error.message.replace("Binder", "")


async def test_a_whole_result_is_counted_past_its_first_rows(shop):
    result = await run(shop, "SELECT a.i, b.id FROM n a, t b, t c", max_rows=2)
    assert (len(result.rows), result.truncated, result.total_rows) == (2, True, 9000)


async def test_an_empty_result_keeps_its_columns(shop):
    result = await run(shop, "SELECT id, x FROM t WHERE id = 0")
    assert [(c.name, c.type) for c in result.columns] == [("id", "integer"), ("x", "text")]


@on(STORING)
async def test_a_query_sees_what_someone_else_committed(engine, shop):
    assert await rows(shop, "SELECT count(*) FROM n") == [[1000]]
    engine.server.run("shop", "INSERT INTO n VALUES (0)")
    assert await rows(shop, "SELECT count(*) FROM n") == [[1001]]
    engine.server.run("shop", "DELETE FROM n WHERE i = 0")
