import pytest

from marsql_core.contracts.answers import Candidate
from marsql_core.contracts.results import Result
from marsql_orchestrator.clarifying import between

BOOKS, SALES = "SELECT title FROM books", "SELECT SUM(copies) FROM sales"
JANUARY = f"{SALES} WHERE strftime('%m', sold_on) = '01'"
SOLD = "SELECT b.title, COUNT(s.id) FROM books b {} JOIN sales s ON s.book_id = b.id GROUP BY 1"


@pytest.mark.parametrize(
    "labelled",
    [
        {
            f"{BOOKS} WHERE year > 20": "by year",
            "SELECT b.TITLE FROM books b WHERE b.price > 20": "by price",
        },
        {
            f"{BOOKS} WHERE year > 2020": "where year is over 2020",
            f"{BOOKS} WHERE year >= 2020": "where year is at least 2020",
        },
        {SALES: "showing the total copies", "SELECT COUNT(*) FROM sales": "showing the count"},
        {
            JANUARY: "where the month of sold on is “01”",
            SALES: "whether or not the month of sold on is “01”",
        },
        {
            "SELECT DISTINCT year FROM books": "each only once",
            "SELECT year FROM books": "with repeats",
        },
        {SOLD.format("LEFT"): "even with no sale", SOLD.format(""): "only with some sale"},
        {
            f"{BOOKS} ORDER BY price LIMIT 1": "only the first 1",
            f"{BOOKS} ORDER BY price LIMIT 3": "only the first 3",
            f"{BOOKS} ORDER BY price": "all of them",
        },
        {"PRAGMA one": "as worked out in query 1", "PRAGMA two": "as worked out in query 2"},
    ],
)
async def test_an_option_says_what_sets_its_query_apart(bookshop_sandbox, labelled):
    readings = [
        Candidate(sql=sql, votes=1, score=None, trajectories=[n], result=Result(status="ok"))
        for n, sql in enumerate(labelled)
    ]
    options = between(readings, await bookshop_sandbox.schema("bookshop")).options
    assert {option.sql: option.label for option in options} == labelled
