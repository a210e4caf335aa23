"""The guard by itself: no engine stands behind it here."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from marsql_sandbox.worker.wire import QueryFailure
from tests.sandbox.guards import admit

DIALECTS = ("postgresql", "mysql", "duckdb")


def cases(everywhere=(), **own):
    return [(d, sql) for d in DIALECTS for sql in (*everywhere, *own.get(d, ()))]


def verdict(sql, dialect):
    try:
        admit(sql, dialect)
    except QueryFailure as failure:
        return failure.status, failure.code
    return "admitted"


READS = cases(
    [
        "SELECT 'drop table; --' AS \"update\"",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n",
        "WITH a AS (SELECT 1), b AS (SELECT 2) SELECT * FROM a, b",
        "(SELECT 1) UNION (SELECT 2)",
        "VALUES (1, 2), (3, 4)",
        "SELECT rank() OVER (ORDER BY x), EXTRACT(YEAR FROM d) FROM t WHERE x LIKE '%a%'",
        "SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY x), ':name' FROM t",
        "SELECT replace(x, 'a', 'b'), substring(x FROM 1 FOR 2), 'for update' /* ; */ FROM t",
        "SELECT nextval, load_file, t.lo_orderkey, t.pg_rating, 年 FROM t",
        "SELECT concat(1,'a') FROM t WHERE t1.x2='b'",
        "EXPLAIN SELECT 1",
        "EXPLAIN ANALYZE SELECT 1",
        "SHOW TABLES",
    ],
    postgresql=[
        "SELECT pg_sleep(60)",
        "SELECT now(), current_time, interval '1 day', 1.50::numeric, ARRAY[1], x::int FROM t",
        r"SELECT E'it\'s; fine', 'C:\', $$ ; ' $$, $a$ $$ $a$, U&'\0041', x'00ff', 1e999",
        "SELECT * FROM json_each('{}'), generate_series(1, 3) g WHERE j ? 'a' AND j #>> '{a}' = ''",
        "SELECT pg_typeof(1), pg_size_pretty(pg_total_relation_size('t'))",
        "EXPLAIN (FORMAT JSON, COSTS OFF) SELECT 1",
        "TABLE t",
    ],
    mysql=[
        "SELECT SLEEP(60)",
        r"""SELECT 'it\'s; fine', "a\"b", `a``b`, 3pt, x'00ff', 1--1 FROM t""",
        "SELECT /*+ NO_INDEX(t) */ insert(x, 1, 2, 'a'), truncate(1.5, 0) # it's\nFROM t",
        "DESCRIBE t",
        "SHOW CREATE TABLE t",
    ],
    duckdb=[
        "FROM t",
        "SELECT * EXCLUDE (x), [1, 2], {'a': 1} FROM \"a.b\", sales.orders QUALIFY 1 = 1",
        "SELECT * FROM range(3), generate_series(1, 2), unnest([1]), json_each('[]')",
        "SELECT x GLOB ('a*') FROM t",
        "PIVOT t ON x USING sum(id)",
        "SUMMARIZE t",
    ],
)
NOT_READS = cases(
    [
        "UPDATE t SET x = 1",
        "/* a read? */ drop table t",
        "PRAGMA user_version=1",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "SELECT load_extension('x')",
        "WITH u AS (UPDATE t SET x=1 RETURNING *) SELECT * FROM u",
        "WITH u AS (DELETE FROM t RETURNING *) SELECT * FROM u",
        "WITH u AS (SELECT 1) DELETE FROM t",
        "WITH u AS (SELECT 1) INSERT INTO t SELECT * FROM u",
        "SELECT * INTO copy FROM t",
        "SELECT * FROM t FOR UPDATE",
        "SELECT * FROM (SELECT * FROM t FOR /**/ SHARE) s",
        "EXPLAIN ANALYZE DELETE FROM t",
        "SET x = 1",
        "COMMIT",
        "CALL p()",
        "SELECT nextval('s')",
        "SELECT SetVal /* */ ('s', 1)",
    ],
    postgresql=[
        "SELECT set_config('transaction_read_only', 'off', false)",
        'SELECT pg_catalog."pg_advisory_lock"(1)',
        "SELECT * FROM pg_read_file('PG_VERSION')",
        "SELECT ('PG_VERSION'::text).pg_read_file",
        "SELECT g.pg_terminate_backend FROM generate_series(1, 2) g",
        r"""SELECT U&"\0070g_read_file"('PG_VERSION')""",
        "SELECT * FROM pg_hba_file_rules",
        "SELECT pg_some_later_function()",
        "SELECT query_to_xml('SELECT 1', true, true, ''), 1",
        "SELECT * FROM ts_stat('SELECT 1')",
        "SELECT dblink_exec('', '')",
        "SELECT lo_import('PG_VERSION')",
        "SELECT * FROM t FOR NO KEY UPDATE",
        "SELECT '\\', pg_notify('a', 'b') --'",
        "SELECT 1 --\r, pg_notify('a', 'b')",
        "SELECT 1 /* /* */ ' */, pg_notify('a', 'b') --'",
        "SELECT E'a'\n'\\'', pg_notify('a', 'b') --'",
        "COPY t TO STDOUT",
        "DO $$ BEGIN END $$",
    ],
    mysql=[
        "/*!50000 DROP TABLE t */",
        "SELECT 1 /*M!100000 , 2 */",
        "SELECT /*+ MAX_EXECUTION_TIME(0) */ 1",
        "SELECT /*+ set_var(sql_mode = ANSI) */ 1",
        "SET STATEMENT max_statement_time = 0 FOR SELECT 1",
        "SELECT 1 INTO OUTFILE 'x'",
        "SELECT 1.0INTO DUMPFILE 'x'",
        "SELECT @a. INTO @x",
        "SELECT @x := 1",
        "SELECT `load_file`('x')",
        "SELECT 1--GET_LOCK('a', 1)",
        "SELECT '\\'', GET_LOCK('a', 1) -- '",
        "SELECT NEXT VALUE FOR s",
        "SELECT * FROM t LOCK IN SHARE MODE",
        "SHOW BINLOG EVENTS",
        "HANDLER t OPEN",
    ],
    duckdb=[
        "SELECT * FROM read_csv('x.csv')",
        "SELECT * FROM system.main.\"READ_TEXT\"('x')",
        "SELECT * FROM t, LATERAL glob('*')",
        "SELECT * FROM 'x'",
        "SELECT * FROM x.csv",
        'FROM "folder/x.parquet"',
        "DESCRIBE 'x.csv'",
        "SUMMARIZE 'x.csv'",
        "SHOW 'x.csv'",
        "PIVOT 'x.csv' ON a",
        "SELECT * FROM query('SELECT 1')",
        "SELECT * FROM duckdb_secrets()",
        "SELECT * FROM some_later_function()",
        "COPY t TO 'x.csv'",
        "INSTALL httpfs",
    ],
)
SEVERAL = cases(
    ["SELECT 1; DELETE FROM t", "SELECT ';'; SELECT 2"],
    postgresql=["SELECT '\\'; DROP TABLE t --'", "SELECT a$$; DROP TABLE t --$$"],
    mysql=["SELECT 1--1;DROP TABLE t", "SELECT 1 /* /* */; DROP TABLE t -- */"],
)
MALFORMED = cases(
    [
        "SELEC 1",
        "Sure! SELECT 1",
        "SELECT 1 +",
        "SELECT 'open",
        "SELECT 1 /* open",
        "SELECT 1\0",
        "SELECT abs\u00a0(1)",
        "SELECT " + "(" * 2000 + "1" + ")" * 2000,
    ]
)


@pytest.mark.parametrize(("dialect", "sql"), READS)
def test_a_read_is_admitted_as_it_was_written(dialect, sql):
    assert admit(sql, dialect) == sql


@pytest.mark.parametrize("dialect", DIALECTS)
def test_semicolons_and_comments_around_a_statement_are_dropped(dialect):
    assert admit("; -- first\n SELECT 1 ; ; -- last", dialect) == "SELECT 1"


@pytest.mark.parametrize(("dialect", "sql"), NOT_READS)
def test_what_may_do_more_than_read_is_refused(dialect, sql):
    assert verdict(sql, dialect) == ("refused", "not_read_only")


@pytest.mark.parametrize(("dialect", "sql"), SEVERAL)
def test_a_second_statement_is_refused(dialect, sql):
    assert verdict(sql, dialect) == ("refused", "multiple_statements")


@pytest.mark.parametrize(("dialect", "sql"), MALFORMED, ids=lambda text: ascii(text[:20]))
def test_what_cannot_be_parsed_is_a_mistake(dialect, sql):
    assert verdict(sql, dialect) == ("error", "syntax_error")


@pytest.mark.parametrize(("dialect", "sql"), cases(["", " ; ", "-- nothing", "/* ; */"]))
def test_a_text_with_no_statement_is_empty(dialect, sql):
    assert verdict(sql, dialect) == ("error", "empty_query")


PIECES = [
    *"();,.*'\"`$\\#{}[]@:",
    "--",
    "/*",
    "*/",
    "\n",
    "1",
    "t",
    "E",
    "SELECT",
    "FROM",
    "WITH",
    "AS",
]


@given(st.sampled_from(DIALECTS), st.lists(st.sampled_from([*PIECES, " "]), max_size=12))
def test_any_text_gets_a_verdict_and_what_is_admitted_stays_so(dialect, pieces):
    sql = "SELECT " + "".join(pieces)
    if verdict(sql, dialect) == "admitted":
        assert admit(admit(sql, dialect), dialect) == admit(sql, dialect)
