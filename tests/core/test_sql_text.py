import pytest

from marsql_core.sql.text import reads_a_table


@pytest.mark.parametrize(
    "sql",
    [
        'SELECT * FROM "Order Details"',
        "select 1 from sales.orders",
        "SELECT (SELECT COUNT(*) FROM 年)",
        "SELECT * FROM (a JOIN b ON a.id = b.id)",
        "SELECT * FROM (SELECT 1) AS one, books",
        "SELECT * FROM json_each('[1]') j JOIN books ON id = j.value",
        "WITH a AS (SELECT * FROM books) SELECT * FROM a",
        "WITH books AS (SELECT * FROM main.books) SELECT * FROM books",
        "WITH books AS (SELECT * FROM books WHERE id > 1) SELECT * FROM books",
        "SELECT * FROM [select]",
        "SELECT EXTRACT(YEAR FROM sold) FROM sales",
        "TABLE books",
        "FROM books",
    ],
)
def test_a_query_reads_a_table(sql):
    assert reads_a_table(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'Hello from books'",
        "SELECT NULL -- from books",
        "VALUES (1), (2)",
        "SELECT a, b FROM (SELECT 1 AS a, 2 AS b) AS t",
        "SELECT * FROM generate_series(a, b)",
        "SELECT EXTRACT(YEAR FROM current_date)",
        "SELECT 1 FROM dual",
        "SELECT 1 IS DISTINCT FROM NULL",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n LIMIT 3) SELECT i FROM n",
    ],
)
def test_a_query_reads_no_table(sql):
    assert not reads_a_table(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM free_bikes()",
        'SELECT * FROM "Free Bikes"(3)',
        "SELECT * FROM fleet.free_bikes()",
        "SELECT * FROM fleet.range(3)",
        "FROM top_books(n := 3)",
        "SELECT title FROM books_search('sea')",
        "SELECT * FROM bikes_at(1) AS (id int)",
        "SELECT * FROM generate_series(1, 3) AS n, LATERAL bikes_at(n)",
        "SELECT * FROM range(3) JOIN free_bikes() ON true",
        "SELECT * FROM ROWS FROM (free_bikes())",
        "WITH free_bikes AS (SELECT * FROM free_bikes()) SELECT * FROM free_bikes",
        "SELECT EXTRACT(YEAR FROM (SELECT MAX(day) FROM rides()))",
        "SELECT fleet.bike_count()",
    ],
)
def test_a_function_of_the_database_reads_its_tables(sql):
    assert reads_a_table(sql)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM range(1, abs(-3))",
        "SELECT * FROM pg_catalog.generate_series(1, 3)",
        "SELECT * FROM UNNEST(ARRAY[1, 2]) WITH ORDINALITY AS t(a, b)",
        "SELECT * FROM json_each('[1]') a, LATERAL jsonb_array_elements_text(a.value)",
        "SELECT * FROM json_to_recordset('[]') AS t(a int)",
        "SELECT * FROM ROWS FROM (generate_series(1, 2), unnest(ARRAY[1]))",
        "SELECT * FROM range(2) a, LATERAL (SELECT abs(1)) b",
        "SELECT * FROM (VALUES (abs(1)), (abs(2))) AS t(a)",
        "SELECT EXTRACT(YEAR FROM make_date(2020, 1, 1))",
        "SELECT TRIM('a' FROM lower('AB')), SUBSTRING('ab' FROM length('a'))",
        "SELECT 1 IS DISTINCT FROM abs(1)",
        "SELECT 'a'.upper()",
    ],
)
def test_a_built_in_over_constants_reads_no_table(sql):
    assert not reads_a_table(sql)


def test_a_bare_call_outside_from_is_taken_for_a_built_in():
    assert not reads_a_table("SELECT bike_count()")
