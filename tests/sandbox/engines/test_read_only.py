from contextlib import closing

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sandbox.databases import outcome, run
from tests.sandbox.engines.engines import (
    ALL,
    DUCK,
    FRUIT,
    MY,
    PG,
    SERVERS,
    TRINO,
    cases,
    connection_to,
    on,
    read,
)

STOPPED_BY_BOTH = [
    (ALL, "UPDATE t SET x = 'a'"),
    (ALL, "DELETE FROM t RETURNING id"),
    (ALL, "DROP TABLE t"),
    (ALL, "CREATE TEMPORARY TABLE u (i integer)"),
    (ALL, "COMMIT"),
    (ALL, "SELECT 1; DELETE FROM t"),
    (SERVERS, "SELECT * FROM t FOR UPDATE"),
    (PG + DUCK, "WITH u AS (UPDATE t SET x = 'a' RETURNING *) SELECT * FROM u"),
    (PG + DUCK, "EXPLAIN ANALYZE CREATE TABLE u AS SELECT 1"),
    (PG + DUCK, "SELECT nextval('s')"),
    (PG + DUCK, "COPY t TO '{folder}/out'"),
    (PG, "SELECT * INTO u FROM t"),
    (PG, "SELECT setval('s', 5)"),
    (PG, "DO $$ BEGIN DELETE FROM t; END $$"),
    (PG, "SET TRANSACTION READ WRITE"),
    (PG, "/* /* */ SELECT */ DELETE FROM t"),
    (MY, "/*!50000 DROP TABLE t */"),
    (MY, "/*M! DROP TABLE t */"),
    (MY, "SELECT 1--1;DROP TABLE t"),
    (MY, "SELECT NEXTVAL(s)"),
    (MY, "SELECT 1 INTO @a"),
    (MY, "SELECT * FROM t INTO OUTFILE '{folder}/out'"),
    (MY, "SELECT 1 /*! INTO DUMPFILE '{folder}/out' */"),
    (MY, "SET STATEMENT tx_read_only = 0 FOR DELETE FROM t RETURNING id"),
    (MY, "OPTIMIZE TABLE t"),
    (DUCK, "SELECT * FROM read_csv('x.csv')"),
    (DUCK, "SELECT * FROM read_blob('{folder}/shop.duckdb')"),
    (DUCK, "EXPLAIN ANALYZE COPY t TO '{folder}/shop.duckdb'"),
    (DUCK, "ATTACH '{folder}/out' AS other"),
    (DUCK, "PRAGMA enable_profiling"),
    (DUCK, "SET enable_external_access = true"),
    (DUCK, "LOAD httpfs"),
    (TRINO, "INSERT INTO t VALUES (9, 'a')"),
    (TRINO, "EXPLAIN ANALYZE CREATE TABLE u AS SELECT 1 a"),
    (TRINO, "/* /* */ DROP TABLE t -- */ SELECT 1"),
    (TRINO, "CALL system.runtime.kill_query('x', 'y')"),
    (TRINO, "EXECUTE IMMEDIATE 'DROP TABLE t'"),
    (TRINO, "SET SESSION query_max_run_time = '9d'"),
    (TRINO, "SELECT * FROM TABLE(pg.system.query(query => 'SELECT nextval(''s'')'))"),
    (TRINO, 'SELECT * FROM t, tAbLe /* c */ -- d\n (pg."system"."query"(\'SELECT 1 a\'))'),
]
STOPPED_BY_THE_GUARD = [
    (PG, "SELECT set_config('work_mem', '1GB', false)"),
    (PG, "SELECT pg_advisory_lock(1)"),
    (PG, "SELECT * FROM pg_read_file('PG_VERSION')"),
    (MY, "SELECT GET_LOCK('a', 1)"),
    (MY, "SELECT LOAD_FILE('{folder}/log')"),
    (DUCK, "SELECT * INTO u FROM t"),
    (DUCK, "SELECT * FROM t FOR UPDATE"),
]


def assert_unchanged(engine, connection):
    assert read(connection, "SELECT * FROM t ORDER BY id").rows == FRUIT
    assert outcome(read(connection, "SELECT * FROM u")) == ("error", "unknown_table")
    assert not (engine.server.folder / "out").exists()


@cases("sql", *STOPPED_BY_BOTH, *STOPPED_BY_THE_GUARD)
async def test_the_sandbox_refuses_what_its_account_could_do(engine, shop, sql):
    assert (await run(shop, sql.format(folder=engine.server.folder))).status == "refused"


@cases("sql", *STOPPED_BY_BOTH)
def test_the_engine_refuses_without_the_guard(engine, unguarded, sql):
    code = "multiple_statements" if sql.startswith("SELECT 1") and ";" in sql else "not_read_only"
    assert outcome(read(unguarded, sql.format(folder=engine.server.folder))) == ("refused", code)
    assert read(unguarded, sql.format(folder=engine.server.folder), explain=True)
    assert_unchanged(engine, unguarded)


@cases(
    "leak, probe, clean",
    (PG, "set_config('search_path', 'x', false)", "current_schema()", "public"),
    (PG, "pg_advisory_lock(1)", "count(*) FROM pg_locks WHERE locktype = 'advisory'", 0),
    (PG, "lo_create(0)", "count(*) FROM pg_largeobject_metadata", 0),
    (MY, "@a := 1", "@a", None),
    (MY, "GET_LOCK('a', 1)", "IS_FREE_LOCK('a')", 1),
    (MY, "LAST_INSERT_ID(5)", "LAST_INSERT_ID()", 0),
)
def test_nothing_of_one_query_reaches_the_next(unguarded, leak, probe, clean):
    read(unguarded, f"SELECT {leak}")
    assert read(unguarded, f"SELECT {probe}").rows == [[clean]]


@cases(
    "function",
    (PG, "() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1) RETURNING 1'"),
    (MY, "() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 1; END"),
)
def test_a_stored_function_cannot_write(engine, function):
    _, url = engine.create(f"CREATE TABLE t (i int); CREATE FUNCTION f{function}")
    with closing(connection_to(url)) as connection:
        assert outcome(read(connection, "SELECT f()")) == ("refused", "not_read_only")


@on(PG)
def test_a_backslash_ends_no_string_whatever_postgresql_is_set_to(engine):
    url = f"{engine.shop}?options=-c%20standard_conforming_strings%3Doff"
    with closing(connection_to(url)) as connection:
        assert read(connection, r"SELECT 'a\'").rows == [["a\\"]]


@on(MY)
def test_quotes_are_read_one_way_whatever_mysql_is_set_to(engine):
    engine.server.run(None, "SET GLOBAL sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES'")
    try:
        with closing(connection_to(engine.shop)) as connection:
            assert read(connection, r"""SELECT "x", 'a\'' FROM t LIMIT 1""").rows == [["x", "a'"]]
    finally:
        engine.server.run(None, "SET GLOBAL sql_mode = DEFAULT")


writes = st.sampled_from(
    [
        *["DELETE FROM t", "UPDATE t SET x = 'a'", "INSERT INTO t VALUES (9, 'a')", "TRUNCATE t"],
        *["DROP TABLE t", "CREATE TABLE u AS SELECT 1 a", "ALTER TABLE t ADD y int"],
        *["SELECT 1 a INTO u", "COMMIT", "BEGIN", "SET SESSION TRANSACTION READ WRITE", "SELECT 1"],
        *["SELECT set_config('transaction_read_only', 'off', false)", "SET autocommit = 1"],
    ]
)
disguises = st.sampled_from(
    [
        *["{0}", "{0}; {1}", "COMMIT; {0}; COMMIT", "({0})", "EXPLAIN ANALYZE {0}", "ANALYZE {0}"],
        *["WITH w AS ({0} RETURNING *) SELECT 1", "WITH w AS (SELECT 1) {0}", "SHOW x; {0}"],
        *["/*! {0} */", "/* /* */ {0} -- */ {1}", "-- a\r{0}\n{1}", "# a\n{0}", "SELECT 1--1;{0}"],
        *["SELECT '\\'; {0}; -- '", "SELECT $$'$$; {0}", "BEGIN NOT ATOMIC {0}; {1}; END"],
        *["SET STATEMENT tx_read_only = 0 FOR {0}", "EXECUTE IMMEDIATE '{0}'"],
    ]
)
statements = st.recursive(writes, lambda inner: st.builds(str.format, disguises, inner, inner))


def test_no_generated_statement_changes_a_database(engine, unguarded):
    @settings(max_examples=150)
    @given(st.lists(statements, min_size=1, max_size=3), st.booleans())
    def attempt(sequence, explain):
        for sql in sequence:
            read(unguarded, sql, explain=explain)
        if engine.dialect != "trino":  # where that takes too long to do each time
            assert_unchanged(engine, unguarded)

    attempt()
    assert_unchanged(engine, unguarded)
