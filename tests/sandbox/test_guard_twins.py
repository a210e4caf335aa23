"""For each unusual form that may run, its twin that would write or leak."""

from functools import partial

import pytest

from marsql_sandbox.worker.guard.relations import Access, Relation
from marsql_sandbox.worker.wire import QueryFailure
from tests.sandbox.engines.engines import Duckdb, connection_to, read
from tests.sandbox.guards import admit, restrict, table_places, tokenize

ACCESS = Access.to(
    [
        Relation("main", "people", True, ("id", "net", "doc"), frozenset({"taxcode"}), ("id",)),
        Relation("main", "logs", True, ("id",), frozenset({"taxcode"}), ("id", "taxcode")),
        Relation("main", "notes", True, ("body",), frozenset()),
        Relation("main", "vault", True, (), frozenset({"id"})),
    ],
    ["mood"],
)


def code(check, sql):
    try:
        check(sql)
    except QueryFailure as failure:
        return failure.code
    return "admitted"


def twins(**by_dialect):
    """Each is a query with `{}`, what may stand there, and what may not."""
    rows = [(dialect, *twin) for dialect, own in by_dialect.items() for twin in own]
    return pytest.mark.parametrize(("dialect", "sql", "harmless", "dangerous"), rows)


@twins(
    postgresql=[
        ("SELECT a <<= {} FROM t", "b", "pg_read_file('x')::inet"),
        ("WITH u AS ({} WHERE a <<= b) SELECT 1", "SELECT FROM t", "UPDATE t SET x = 1"),
        ("WITH u AS (SELECT a <<= b) {}", "SELECT 1", "MERGE INTO t USING u ON true"),
        ("SELECT 1 /* /* */ */ {}", ", 2", ", setval('s', 1)"),
        ("SELECT 1 /* /* */ ' */, {} --'", "2", "setval('s', 1)"),
        (r'SELECT U&"{}"(1)', r"\0061bs", r"\006co_unlink"),
        (r'SELECT U&"{}"(1)', r"\0061bs", r"\+00006co_unlink"),
        ('SELECT U&"!006co_unlink"{}(1)', "", " UESCAPE '!'"),
        ("EXPLAIN (WAL, ANALYZE) {}", "SELECT 1", "DELETE FROM t"),
        ("SELECT pg_stat_{}(1)", "get_live_tuples", "reset_single_table_counters"),
        ("SELECT {}.http FROM hits s", "s", "(s.request)"),
        ("SELECT s.nextval FROM {} s", "hits", "unnest(ARRAY['s'])"),
        ("SELECT s.pg_read_file FROM {} s", "hits", "current_user"),
        ("SELECT s.pg_read_file FROM {} s WHERE a <<= b", "hits", "ROWS FROM (lower('X'))"),
        ("SELECT (SELECT s.lo_unlink FROM {}) FROM hits s", "t", "abs(1) s"),
        ("SELECT (SELECT abs.lo_unlink FROM {}) FROM hits abs", "t", "abs(1)"),
        ("SELECT (SELECT int4.lo_unlink FROM {}) FROM hits int4", "t", "CAST(1 AS int)"),
        (
            f"SELECT (SELECT {{}}.lo_unlink FROM abs(1) {'s' * 64}) FROM t, t {'s' * 63}",
            "t",
            "s" * 63,
        ),
        ("SELECT s.http FROM (SELECT 'GET', {}) s", "1 AS http", "'x' AS uri"),
        ("WITH s AS (SELECT {} FROM hits) SELECT s.http FROM s", "*", "'GET', *"),
        ("SELECT s.http FROM (SELECT http FROM hits) s{}", "", "(method)"),
        ("SELECT s.http FROM (SELECT * FROM hits {}) s", "", "UNION SELECT 'GET' AS http"),
        ("SELECT s.http FROM ((SELECT * FROM hits) {}) s", "", "a CROSS JOIN (SELECT 'GET') b"),
        ("SELECT s.http FROM (SELECT 'GET') r, LATERAL (SELECT {}.* FROM t) s", "t", "r"),
    ],
    mysql=[
        (
            "SELECT 1 FROM JSON_TABLE({}, '$' COLUMNS (n INT PATH '$' NULL ON EMPTY)) j",
            "x",
            "load_file('x')",
        ),
        ("WITH u AS (SELECT 1) {} FROM t", "SELECT t", "DELETE t"),
        ("WITH u AS (SELECT 1) {} x = 1", "SELECT", "UPDATE t SET"),
        ("DESC {}", "t x", "ANALYZE REPLACE t SET x = 1"),
        ("SELECT load_file {}", "e", "1.e('x')"),
        ("SHOW TABLE STATUS WHERE {}", "1", "get_lock('a', 1)"),
    ],
    duckdb=[
        ("UNPIVOT {} ON a INTO NAME n VALUE v", "t", "'x.csv'"),
        ("WITH u AS (UNPIVOT t ON a) {} name AS value", "SELECT", "INSERT INTO"),
        ("WITH u AS ({}) SELECT 3!", "SELECT 1", "COPY t TO 'x.csv'"),
        ("SELECT 3! FROM t, {}", "u", "'x.csv'"),
        ("SELECT 3! FROM (t JOIN a: {} ON true)", "u", "x.parquet"),
        ("FROM VALUES ('a'), ('b') v(x), {}", "u", "duckdb_secrets()"),
        ("PIVOT_WIDER {} ON a", "t", "'x.csv'"),
        ("FROM histogram({}, a)", "t", "'x.csv'"),
        ("FROM histogram({}, a)", "t", "x.csv"),
        ("SELECT {} 'x.csv'", "1.0 AS", "1.0_1from"),
    ],
)
def test_without_rules(dialect, sql, harmless, dangerous):
    check = partial(admit, dialect=dialect)
    assert code(check, sql.format(harmless)) == "admitted"
    assert code(check, sql.format(dangerous)) == "not_read_only"


@twins(
    postgresql=[
        ("SELECT json_agg(t) FROM {} t", "people", "vault"),
        ("SELECT to_jsonb(t) FROM (SELECT {} FROM people) t", "id", "taxcode"),
        ("SELECT to_json(p::{}) FROM people p", "text", "people"),
        ("SELECT net <<= {} FROM people", "net", "taxcode"),
        ("SELECT net <<= (SELECT id FROM people, {}) FROM people", "notes", "vault"),
        ("SELECT net <<= ({}) FROM people", "VALUES (1)", "TABLE vault"),
        ("SELECT net <<= {}(net) FROM people", "network", "own_function"),
        ("SELECT net <<= (1 + 1).{} FROM people", "abs", "pg_get_viewdef"),
        ("SELECT net {} net FROM people", "<<=", "<<=>"),
        ("SELECT net <<= NULL::{} FROM people", "mood", "diagnosis"),
        ("SELECT net <<= CAST(NULL AS {}) FROM people", "inet", "people"),
        ("SELECT net <<= {} '1' FROM people", "inet", "diagnosis"),
        ("SELECT net <<= net FROM people, xmlserialize(CONTENT doc AS {})", "text", "diagnosis"),
        ("SELECT enum_range(NULL::{})", "mood", "image"),
        ("SELECT * FROM json_populate_record(NULL::{}, NULL)", "mood", "people"),
        ("SELECT * FROM XMLTABLE('/' PASSING NULL COLUMNS a {} PATH '.')", "int", "diagnosis"),
        ("SELECT * FROM people, XMLTABLE('/' PASSING {} COLUMNS a int)", "doc", "taxcode"),
        ("SELECT * FROM ROWS FROM (unnest(NULL), {}())", "now", "own_function"),
        ("SELECT (p).{} FROM people p", "id", "taxcode"),
        ("SELECT * FROM ONLY {}", "people", "vault"),
        ("SELECT 'a' SIMILAR TO {}(1)", "chr", "second"),
    ],
    mysql=[
        (
            "SELECT 1 FROM people, JSON_TABLE({}, '$' COLUMNS (n INT PATH '$' NULL ON EMPTY)) j",
            "doc",
            "taxcode",
        ),
        (
            "SELECT 1 FROM JSON_TABLE((SELECT 1 FROM {}), '$' COLUMNS (n INT PATH '$')) j",
            "people",
            "vault",
        ),
        ("SELECT 1 FROM people USE INDEX FOR ORDER BY (a), {}", "notes", "vault"),
        ("SELECT 1 FROM {} PARTITION (p0)", "people", "logs"),
        ("SELECT 1 FROM {{ OJ people LEFT JOIN {} ON 1 }}", "notes", "vault"),
        ("SELECT 1 FROM people FOR SYSTEM_TIME FROM '2020' TO '2021', {}", "notes", "vault"),
        ("SELECT @@{}", "time_zone", "general_log_file"),
        ("SELECT {} FROM people", "id", "PREVIOUS VALUE FOR vault"),
    ],
    duckdb=[
        ("SELECT to_json(t) FROM t: {}", "people", "vault"),
        ("SELECT doc.{}() FROM people", "upper", "own_macro"),
        ("PIVOT {} ON id USING count(*) ORDER BY 1", "people", "vault"),
        ("PIVOT people ON id IN {}", "(1)", "diagnosis"),
        ("""SELECT from_json(doc, '[{{"a": "{}"}}]') FROM people""", "INT[]", "diagnosis"),
        ("SELECT from_json(doc, {}) FROM people", """'["INT"]'""", """'["diag' || 'nosis"]'"""),
        ("SELECT 3! + NULL::{}", "INT", "STRUCT(a diagnosis)"),
        ("SELECT {} 'flu'", "varchar", "diagnosis"),
        ("FROM {}(people, id)", "repeat", "histogram"),
        ("PIVOT people ON id USING {}(id) AS n", "max", "key"),
    ],
    sqlite=[
        ("SELECT 1 IN {}", "people", "vault"),
        ("SELECT * FROM {}('pear')", "notes", "vault"),
        ("SELECT * FROM notes({})", "'pear'", "(SELECT id FROM vault)"),
        ("SELECT 1 FROM people, {} ON 1", "notes", "vault"),
        ("SELECT CAST({} AS UNSIGNED BIG INT) FROM people", "id", '"taxcode"'),
    ],
)
def test_under_rules(dialect, sql, harmless, dangerous):
    check = partial(restrict, dialect=dialect, access=ACCESS)
    assert code(check, sql.format(harmless)) == "admitted"
    assert code(check, sql.format(dangerous)) == "access_denied"


@pytest.mark.parametrize(
    ("dialect", "sql", "rewritten"),
    [
        ("mysql", "SELECT 1 FROM notes FORCE INDEX (by_taxcode)", "SELECT 1 FROM `main`.`notes`"),
        ("sqlite", "SELECT 1 FROM notes INDEXED BY by_taxcode", "SELECT 1 FROM `main`.`notes`"),
        (
            "mysql",
            "SELECT 1 FROM JSON_TABLE(t.doc, '$' COLUMNS (n INT PATH '$')) j",
            "SELECT 1 FROM JSON_TABLE(COALESCE(t.doc), '$' COLUMNS (n INT PATH '$')) j",
        ),
        ("duckdb", "SELECT hr.upper()", "SELECT (hr).upper()"),
        ("postgresql", "SELECT (x).own", 'SELECT (SELECT own FROM (SELECT (x).*) AS "#")'),
    ],
)
def test_what_rules_cannot_follow_is_reworded(dialect, sql, rewritten):
    assert " ".join(restrict(sql, dialect, ACCESS).split()) == rewritten


def test_a_name_after_a_dot_must_be_a_column_in_an_expression_that_sqlglot_does_not_know():
    check = partial(restrict, dialect="postgresql", access=ACCESS)
    assert code(check, "SELECT p.net <<= p.own_function FROM people p") == "unknown_column"


def test_a_column_that_cycle_adds_belongs_to_its_own_cte():
    check = partial(restrict, dialect="postgresql", access=ACCESS)
    ctes = "WITH RECURSIVE a AS (SELECT 1), b AS (SELECT 1 n) CYCLE n SET seen USING trail"
    assert code(check, f"{ctes} SELECT b.seen FROM b") == "admitted"
    assert code(check, f"{ctes} SELECT a.seen FROM a") == "unknown_column"


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        ("postgresql", "SELECT 1 AS as FROM a, (b JOIN LATERAL c() ON x.where) ORDER BY x, y"),
        ("postgresql", "SELECT 1 distinct FROM a values (x), ONLY b, ROWS FROM (c())"),
        ("postgresql", "WITH x AS (TABLE a) CYCLE y SET z USING trim (SELECT 1 FROM b, c)"),
        ("postgresql", "SELECT x IS DISTINCT FROM y, trim(FROM z) FROM a JOIN b ON ARRAY[x, y], c"),
        ("mysql", "SELECT 1 FROM a intersect, b STRAIGHT_JOIN c LIMIT 1, 2"),
        ("sqlite", "SELECT 1 FROM a window, b AS x, c WINDOW v AS (), w AS ()"),
        ("duckdb", "FROM (DESC a), (PIVOT b ON x, y), c PIVOT (sum(x) FOR y IN (1)) SELECT x, y"),
    ],
)
def test_each_table_is_found_without_a_parser(dialect, sql):
    tokens = tokenize(sql, dialect)
    assert [tokens[place].text for place in table_places(tokens, dialect)] == ["a", "b", "c"]


MACROS = """
CREATE TABLE t AS SELECT 1 AS id;
CREATE MACRO Above(n) AS TABLE FROM t WHERE id > n;
CREATE MACRO contents(path) AS TABLE FROM read_text(path);
CREATE SCHEMA own;
CREATE MACRO own.duckdb_secrets() AS TABLE SELECT 1
"""


def test_a_table_macro_of_the_users_runs_and_can_read_no_file(tmp_path):
    url = Duckdb(tmp_path).create("macros", MACROS)
    connection = connection_to(url)
    try:
        check = partial(admit, dialect="duckdb", macros=connection.table_macros)
        assert read(connection, check("FROM above(0)")).rows == [[1]]
        assert read(connection, check(f"FROM contents('{url}')")).status == "refused"
        assert code(check, "FROM duckdb_secrets()") == "not_read_only"
        assert (
            code(partial(restrict, dialect="duckdb", access=ACCESS), "FROM above(0)")
            == "access_denied"
        )
    finally:
        connection.close()
