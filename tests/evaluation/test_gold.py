import pytest

from marsql_evaluation.gold import gold_columns
from marsql_evaluation.oracle import shown_columns


@pytest.fixture
async def schema(bookshop_sandbox):
    return await bookshop_sandbox.schema("bookshop")


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT count(*) FROM BOOKS", {"books": []}),
        ('SELECT TITLE FROM books WHERE year = "Dune"', {"books": ["title", "year"]}),
        (
            "SELECT T1.title, count(*) AS n FROM books AS t1 JOIN sales T2 ON T1.id = T2.book_id "
            "GROUP BY year ORDER BY n",
            {"books": ["id", "title", "year"], "sales": ["book_id"]},
        ),
        (
            "SELECT 1 FROM books WHERE EXISTS (SELECT id FROM sales WHERE copies > price)",
            {"books": ["price"], "sales": ["id", "copies"]},
        ),
        (
            "WITH books AS (SELECT city FROM shops) "
            "SELECT * FROM books UNION SELECT name FROM genres",
            {"genres": ["name"], "shops": ["city"]},
        ),
        ("SELECT 1 FROM genres JOIN shops USING (id)", {"genres": ["id"], "shops": ["id"]}),
        ("SELECT FROM (", None),
    ],
)
def test_gold_columns_are_resolved_to_the_schemas_own_names(schema, sql, columns):
    assert gold_columns(sql, schema) == columns


@pytest.mark.parametrize(
    "shown",
    [
        'CREATE TABLE "Books" (`title` TEXT, year INT); CREATE TABLE shops(city TEXT);',
        "# Table: books\n[\n(title:TEXT, Examples: [A]),\n(year:INT)\n]\n"
        "# Table: shops\n[\n(city:TEXT)\n]",
    ],
)
def test_the_oracle_reads_either_schema_text(schema, shown):
    prompt = f"Database Schema:\n{shown}\n\nQuestion:\nWhere, country and all?"
    assert shown_columns(prompt, schema) == {"books": ["title", "year"], "shops": ["city"]}
